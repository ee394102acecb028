package rows

import (
	"cmp"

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
	// Path is the part of the flattened record that a mapping's column copies.
	// It is empty but not nil if the column copies the whole record.
	Path []any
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

// RolesFromNames gives the columns that a user has named the roles that their names imply. It returns all columns.
func RolesFromNames(columns map[request.Signal][]Column) map[request.Signal][]Column {
	for _, own := range columns {
		var fields []arrow.Field
		for _, c := range own {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type})
		}
		for i, field := range role.FromNames(arrow.NewSchema(fields, nil)).Fields() {
			own[i].Role = cmp.Or(own[i].Role, role.Of(field))
		}
	}
	return columns
}

// Date is the column by which every table of telemetry is partitioned.
var Date = column(DateColumn, vector.Date, perRecord, "UTC date of the event time.",
	func(r *Row, c cell) { c.SetInt(int32(r.EventMicros() / 86_400_000_000)) }).as(role.EventDate)

var signalColumn = column(SignalColumn, text, perRequest, "",
	func(r *Row, c cell) { c.SetString(r.Signal.String()) }).as(role.Signal)
