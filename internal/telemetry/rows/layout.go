// Package rows turns OTLP records into Arrow record batches. It declares the
// schemas, merges attributes and formats values as text. It does no I/O.
package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Columns that other packages look for.
const (
	DateColumn       = "otel_date"
	AttributesColumn = "otel_attributes"
	IngestTimeColumn = "ingress_enqueued_date_time"
	SignalColumn     = "signal"
)

// Fill sets a column's cell from the current record. Leaving it unset makes it null.
type Fill func(*Row, *vector.Column)

// Column declares a column. The Arrow schema, the Delta schema and the column
// reference in the docs all come from these declarations.
type Column struct {
	Name string
	Type arrow.DataType
	Doc  string
	// Role tells readers and jobs what the column is for. Most columns have none.
	Role role.Role
	// Per is the level at which the value can change. Fill is called once for it.
	Per  request.Level
	Fill Fill
	// Only restricts a metric's column to one instrument.
	Only pmetric.MetricType
	// Attribute is the key that a promoted column reads.
	Attribute string
}

const (
	perRequest  = request.RequestLevel
	perResource = request.ResourceLevel
	perScope    = request.ScopeLevel
	perMetric   = request.MetricLevel
	perRecord   = request.RecordLevel
)

type cell = *vector.Column

var (
	text, long, double = vector.String, vector.Long, vector.Double

	texts, longs, doubles = vector.ListOf(text), vector.ListOf(long), vector.ListOf(double)
)

func column(name string, kind arrow.DataType, per request.Level, doc string, fill Fill) Column {
	return Column{Name: name, Type: kind, Doc: doc, Per: per, Fill: fill}
}

// as returns the column with a role.
func (c Column) as(r role.Role) Column {
	c.Role = r
	return c
}

// RolesFromNames gives the columns of a user's mapping the roles that their names imply, and returns them.
func RolesFromNames(columns map[request.Signal][]Column) map[request.Signal][]Column {
	for _, own := range columns {
		var fields []arrow.Field
		for _, c := range own {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type})
		}
		for i, field := range role.FromNames(arrow.NewSchema(fields, nil)).Fields() {
			own[i].Role = role.Of(field)
		}
	}
	return columns
}

// Date is the column by which every table of telemetry is partitioned.
var Date = column(DateColumn, vector.Date, perRecord, "UTC date of the event time.",
	func(r *Row, c cell) { c.SetInt(int32(r.EventMicros() / 86_400_000_000)) }).as(role.EventDate)

var signalColumn = column(SignalColumn, text, perRequest, "",
	func(r *Row, c cell) { c.SetString(r.Signal.String()) }).as(role.Signal)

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
			fields[at] = role.Assign(fields[at], c.Role)
		}
		layout.columns[signal] = own
	}
	layout.Schema = arrow.NewSchema(fields, nil)
	return layout, nil
}

// Takes reports whether the table takes records of a signal.
func (l *Layout) Takes(signal request.Signal) bool { return l.columns[signal] != nil }
