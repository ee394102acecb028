// Package rows turns OTLP records into Arrow record batches. It declares the
// schemas, merges attributes and formats values as text. It does no I/O.
package rows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// declared lists what each signal has in the ready-made schemas. The otel schema adds to spotflow's columns.
var declared = [...]struct {
	spotflow, otel, pinot []Column
	fields                []Field
}{
	request.Logs:    {spotflowLogs, otelLogs, pinotLogs, logFields},
	request.Metrics: {spotflowMetrics, otelMetrics, pinotMetrics, pointFields},
	request.Traces:  {spotflowTraces, nil, pinotTraces, spanFields},
}

// Schema is a ready-made set of columns.
type Schema struct {
	Name    string
	Columns func(request.Signal, Envelope) []Column
	// Lacks lists the instruments that it has no columns for.
	Lacks []pmetric.MetricType
	// KeepsDots says that a promoted column is named exactly as its attribute.
	KeepsDots bool
}

// Schemas lists the ready-made schemas, the default first.
var Schemas = []Schema{otelSchema, spotflowSchema, pinotSchema, keboolaSchema}

// SchemaNamed finds a schema, in any letter case.
func SchemaNamed(name string) (Schema, error) {
	var names []string
	for _, schema := range Schemas {
		if strings.EqualFold(schema.Name, name) {
			return schema, nil
		}
		names = append(names, schema.Name)
	}
	return Schema{}, fmt.Errorf("unknown schema %q; use one of %s", name, strings.Join(names, ", "))
}

// Layout says which records a table takes, and how they become its rows.
// It is not changed once built, and may be shared by Converters.
type Layout struct {
	Schema *arrow.Schema
	// Where, if set, picks the records.
	Where func(*Row) bool
	// Retention, if above zero, is how long the table keeps them.
	Retention time.Duration

	columns map[request.Signal][]Column
	lacks   []pmetric.MetricType
}

// NewLayout unites each signal's columns into one table. A column has the role that any signal gives it.
func NewLayout(columns map[request.Signal][]Column, lacks []pmetric.MetricType) (*Layout, error) {
	layout := &Layout{columns: map[request.Signal][]Column{}, lacks: lacks}
	var fields []arrow.Field
	for _, signal := range request.Signals {
		own, ok := columns[signal]
		if !ok {
			continue
		}
		own = slices.Clone(own)
		if len(columns) > 1 {
			own = append(own, signalColumn)
		}
		for i, c := range own {
			first := slices.IndexFunc(own, func(other Column) bool { return strings.EqualFold(other.Name, c.Name) })
			if first < i {
				const fault = "columns %s and %s have the same name, letter case aside; rename one"
				return nil, fmt.Errorf(fault, own[first].Name, c.Name)
			}
			// Across signals, names that differ only in case (pinot's traceId and Traceid) are one column.
			at := slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, c.Name) })
			if at < 0 {
				at = len(fields)
				fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
			}
			if !arrow.TypeEqual(fields[at].Type, c.Type) {
				return nil, fmt.Errorf("column %s has two types in the table's signals", c.Name)
			}
			own[i].Name = fields[at].Name
			fields[at] = role.WithOrigin(role.Assign(fields[at], c.Role), c.origin())
		}
		layout.columns[signal] = own
	}
	layout.Schema = arrow.NewSchema(fields, nil)
	return layout, nil
}

// Takes reports whether the table takes records of a signal.
func (l *Layout) Takes(signal request.Signal) bool { return l.columns[signal] != nil }

// TakesAll reports whether it takes every record of a signal.
func (l *Layout) TakesAll(signal request.Signal) bool {
	return l.Takes(signal) && l.Where == nil && (signal != request.Metrics || len(l.lacks) == 0)
}

// TakesRow reports whether it takes a record: the condition picks it, and there are columns for it.
func (l *Layout) TakesRow(row *Row) bool {
	return l.Takes(row.Signal) && (l.Where == nil || l.Where(row)) && !l.lacksColumnsFor(row)
}

func (l *Layout) lacksColumnsFor(row *Row) bool {
	return row.Signal == request.Metrics && slices.Contains(l.lacks, row.Instrument)
}
