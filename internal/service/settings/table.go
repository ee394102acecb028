package settings

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

// Promotion makes an attribute a column.
type Promotion struct {
	// Attribute is the key, at any level.
	Attribute string `mapstructure:"attribute"`
	// Type is string (the default), long, double, boolean or timestamp.
	Type string `mapstructure:"type"`
	// Column is by default the key, with _ for each character that is no letter or digit.
	Column string `mapstructure:"column"`
}

// Table is one table of the lake.
type Table struct {
	// Name is the table's folder: letters, digits, _ and -.
	Name string `mapstructure:"name"`
	// Signals lists those that it takes. Empty is all three, or the one that the table is named after.
	// Keboola's allowedSignals works too.
	Signals []string `mapstructure:"signals"`
	// Streams lists those that it takes, as project/source. Empty is all.
	Streams []string `mapstructure:"streams"`
	// Where is an OTTL condition that picks its records.
	Where string `mapstructure:"where"`
	// Schema overrides the lake's.
	Schema string `mapstructure:"schema"`
	// Promote adds to the lake's promoted columns.
	Promote []Promotion `mapstructure:"promote"`
	// Retention overrides the lake's; 0s keeps everything. It must not be empty.
	Retention *time.Duration `mapstructure:"retention"`
	// Columns is a mapping, in place of a schema.
	Columns []Column `mapstructure:"columns"`
}

// Column is one column of a mapping.
type Column struct {
	// Name is the column's name.
	Name string `mapstructure:"name"`
	// Type is path, template, body (the whole record as JSON), datetime (the ingest time) or uuid.
	Type string `mapstructure:"type"`
	// Path leads to a field of the flattened record, such as scope.name or events[0].name.
	Path string `mapstructure:"path"`
	// Template computes the value.
	Template Template `mapstructure:"template"`
	// DataType is string (the default), long, double, boolean or timestamp.
	DataType string `mapstructure:"data_type"`
	// DefaultValue stands in for a missing field or a failed template. Keboola's defaultValue works too.
	DefaultValue any `mapstructure:"default_value"`
}

// Template is a program that computes a column.
type Template struct {
	// Language must be jsonnet, the default.
	Language string `mapstructure:"language"`
	// Content is the program. It reads the record through Body().
	Content string `mapstructure:"content"`
}

// Unmarshal also takes days in its retention, and the two keys that Keboola spells differently.
func (t *Table) Unmarshal(conf *confmap.Conf) error {
	if err := RespellDurations[Table](conf); err != nil {
		return err
	}
	// An unset variable looks like this. Without its value, a table would take all, or keep it for too short a time.
	for _, key := range []string{"retention", "signals", "streams", "where"} {
		if conf.IsSet(key) && conf.Get(key) == nil {
			return fmt.Errorf("%s: is empty, as an unset variable would leave it; give a value, or remove the key", key)
		}
	}
	rename := func(m map[string]any, from, to string) {
		// With both, the decoder names the one that is left over.
		if value, ok := m[from]; ok && m[to] == nil {
			m[to] = value
			delete(m, from)
		}
	}
	raw := conf.ToStringMap()
	rename(raw, "allowedSignals", "signals")
	columns, _ := raw["columns"].([]any)
	for _, column := range columns {
		if column, ok := column.(map[string]any); ok {
			rename(column, "defaultValue", "default_value")
		}
	}
	type plain Table
	return confmap.NewFromStringMap(raw).Unmarshal((*plain)(t))
}
