package preview

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
)

// Draft is the part of a table's settings that the status page edits.
type Draft struct {
	Name    string        `json:"name"`
	Signals []string      `json:"signals"`
	Where   string        `json:"where"`
	Columns []DraftColumn `json:"columns"`
	// New says that it is meant as a further table, and so must not take the place of one.
	New bool `json:"new,omitempty"`
}

// DraftColumn is a settings.Column.
type DraftColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Source is the path or the template, whichever the type needs.
	Source       string `json:"source"`
	DataType     string `json:"data_type"`
	DefaultValue any    `json:"default_value"`
}

// DraftOf returns a table as it is configured.
func DraftOf(t settings.Table) Draft {
	d := Draft{Name: t.Name, Signals: []string{}, Where: t.Where, Columns: []DraftColumn{}}
	for _, signal := range t.Signals {
		d.Signals = append(d.Signals, strings.ToLower(signal))
	}
	for _, c := range t.Columns {
		column := DraftColumn{c.Name, strings.ToLower(c.Type), c.Path, strings.ToLower(c.DataType), c.DefaultValue}
		if column.Type == "template" {
			column.Source = c.Template.Content
		}
		d.Columns = append(d.Columns, column)
	}
	return d
}

// longestExpression bounds the time and the stack that parsing a filter or a template takes.
const longestExpression = 8 << 10

// Into returns the tables with the draft in place of the one of its name, or else after them, and the draft's index.
// The settings that a draft lacks stay as they are, but columns take the place of a schema and its promotions.
func (d Draft) Into(tables []settings.Table) (_ []settings.Table, at int, _ error) {
	tables = slices.Clone(tables)
	at = slices.IndexFunc(tables, func(t settings.Table) bool { return t.Name == d.Name })
	if at >= 0 && d.New {
		return nil, 0, fmt.Errorf("there is already a table %s; choose another name, or edit that table", d.Name)
	}
	if at < 0 {
		at, tables = len(tables), append(tables, settings.Table{Name: d.Name})
	}
	t, longest := &tables[at], len(d.Where)
	t.Signals, t.Where, t.Columns = d.Signals, d.Where, nil
	for _, c := range d.Columns {
		column := settings.Column{Name: c.Name, Type: c.Type, DataType: c.DataType, DefaultValue: c.DefaultValue}
		switch c.Type {
		case "path":
			column.Path = c.Source
		case "template":
			column.Template.Content = c.Source
		}
		t.Columns, t.Schema, t.Promote = append(t.Columns, column), "", nil
		longest = max(longest, len(c.Source))
	}
	if longest > longestExpression {
		return nil, 0, errors.New("a filter, path or template is longer than 8 KiB; try it with `lakehouse test`")
	}
	return tables, at, nil
}

// PlainTables builds a lake's tables so that none runs the Jsonnet interpreter, whose time and memory have no bound.
// A column that needs it is null, and programs has a sentence on it under its table's name.
func PlainTables(lake settings.Lake) (_ []ingest.Table, programs map[string][]string, _ error) {
	if _, err := service.BuildTables(&lake); err != nil { // Building runs nothing, so the programs are still checked.
		return nil, nil, err
	}
	programs = map[string][]string{}
	lake.Tables = slices.Clone(lake.Tables)
	for i := range lake.Tables {
		t := &lake.Tables[i]
		t.Columns = slices.Clone(t.Columns)
		for j, c := range t.Columns {
			if strings.EqualFold(c.Type, "template") && mapping.Template(c.Template).NeedsInterpreter() {
				const missing = "Body('no such field')"
				t.Columns[j] = settings.Column{
					Name: c.Name, Type: c.Type, DataType: c.DataType, Template: settings.Template{Content: missing},
				}
				programs[t.Name] = append(programs[t.Name], fmt.Sprintf("table %s, %s: the page runs only look-ups "+
					"such as Body('attributes')['user.id']; see this column with `lakehouse test`", t.Name, c.Name))
			}
		}
	}
	tables, err := service.BuildTables(&lake)
	return tables, programs, err
}
