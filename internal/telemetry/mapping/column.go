package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Column is a user's column. settings.Column explains the fields.
type Column struct {
	Name, Type, Path, DataType string
	Template                   Template
	DefaultValue               any
}

// Template is a program that computes a column.
type Template struct{ Language, Content string }

// reader gets a value from a record, and says at which level the value can change.
type reader struct {
	per  request.Level
	read func(*rows.Row) (rows.Value, error)
	path path // nil unless the value is a copy of what lies there
}

// Declare returns the column for each of a table's signals.
func (m Column) Declare(signals []request.Signal) (map[request.Signal]rows.Column, error) {
	kind, err := rows.ParseType(m.DataType)
	if err != nil {
		return nil, fmt.Errorf("data_type: %w", err)
	}
	id := kind.ID()
	fallback := valueOf(m.DefaultValue)
	blank := fallback.Kind == rows.Missing || fallback.Kind == rows.Text && fallback.Text == ""
	if _, ok := fallback.Convert(id); !ok && !blank {
		return nil, fmt.Errorf("default_value is no %s", m.DataType)
	}
	newReader, err := m.compile(signals)
	if err != nil {
		return nil, err
	}
	misfit := errors.New("a value does not convert to " + m.DataType)
	columns := map[request.Signal]rows.Column{}
	for _, signal := range signals {
		source := newReader(rows.Fields(signal))
		fill := func(r *rows.Row, c *vector.Column) {
			v, err := source.read(r)
			switch {
			case err != nil:
				r.Report(rows.Problem{Kind: rows.TemplateFailed, Subject: m.Name, Cause: err})
			case r.Set(c, id, v):
				return
			case v.Kind != rows.Missing:
				r.Report(rows.Problem{Kind: rows.NotConvertible, Subject: m.Name, Cause: misfit})
			}
			r.Set(c, id, fallback)
		}
		columns[signal] = rows.Column{Name: m.Name, Type: kind, Per: source.per, Fill: fill, Path: source.path}
	}
	return columns, nil
}

func (m Column) compile(signals []request.Signal) (func([]rows.Field) reader, error) {
	fixed := func(per request.Level, get func(*rows.Row) rows.Value) func([]rows.Field) reader {
		return func([]rows.Field) reader {
			return reader{per: per, read: func(r *rows.Row) (rows.Value, error) { return get(r), nil }}
		}
	}
	switch strings.ToLower(m.Type) {
	case "path":
		steps, err := parsePath(m.Path)
		if err != nil || len(steps) == 0 {
			return nil, cmp.Or(err, errors.New("path is empty"))
		}
		return steps.reader, steps.check(signals)
	case "template":
		return compileTemplate(m.Template)
	case "body":
		return path(nil).reader, nil
	case "datetime":
		return fixed(request.RequestLevel, func(r *rows.Row) rows.Value {
			return rows.Value{Kind: rows.Time, Long: r.Time.UnixNano()}
		}), nil
	case "uuid":
		return fixed(request.RecordLevel, func(*rows.Row) rows.Value {
			return rows.Value{Kind: rows.Text, Text: uuid.Must(uuid.NewV7()).String()}
		}), nil
	}
	return nil, fmt.Errorf("unknown type %q; use path, template, body, datetime or uuid", m.Type)
}

// check catches a misspelled field, which would be missing from every record.
func (p path) check(signals []request.Signal) error {
	var names []string
	for _, signal := range signals {
		for _, field := range rows.Fields(signal) {
			names = append(names, field.Name)
		}
	}
	if name, _ := p[0].(string); slices.Contains(names, name) {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("path: the record has no field %v; it has %s", p[0], strings.Join(slices.Compact(names), ", "))
}
