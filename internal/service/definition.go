package service

import (
	"errors"

	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// definition is all that the settings say of one table's rows. It is stored beside the journal, as YAML under
// the exporter's own keys, so that a table which leaves the settings can still be given its waiting records.
type definition struct {
	Format       string                     `mapstructure:"format"`
	Schema       string                     `mapstructure:"schema"`
	PlainStrings bool                       `mapstructure:"plain_strings"`
	Envelope     map[string]settings.Source `mapstructure:"envelope"`
	Promote      []settings.Promotion       `mapstructure:"promote"`
	Table        settings.Table             `mapstructure:"table"`
}

func define(l *settings.Lake, t settings.Table) (string, error) {
	conf := confmap.New()
	if err := conf.Marshal(definition{l.Format, l.Schema, l.PlainStrings, l.Envelope, l.Promote, t}); err != nil {
		return "", err
	}
	conf.Delete("table" + confmap.KeyDelimiter + "retention") // No upkeep is done for such a table.
	text, err := yaml.Marshal(conf.ToStringMap())
	return string(text), err
}

// recall returns the settings of a lake that has only the table of a definition.
func recall(text string) (*settings.Lake, error) {
	var keys map[string]any
	var d definition
	err := yaml.Unmarshal([]byte(text), &keys)
	err = errors.Join(err, confmap.NewFromStringMap(keys).Unmarshal(&d))
	l := settings.Default()
	l.Format, l.Schema, l.PlainStrings = d.Format, d.Schema, d.PlainStrings
	l.Envelope, l.Promote, l.Tables = d.Envelope, d.Promote, []settings.Table{d.Table}
	return &l, err
}
