package records

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Columns names the columns of a table that give each part of a record. A name is empty if the table lacks it.
type Columns struct {
	Signal, Service, TraceID, SpanID string
	Body, Level, Severity            string
	// SpanMark has a value in every span's row, and in no other.
	SpanMark, SpanName, SpanKind, SpanEnd, ParentID, Status, StatusMessage, Events string

	times []role.TimeSource
	// sent have a record's own time or a span's start, right or wrong.
	// They may give the event time more finely than a timestamp does.
	sent       []string
	attributes []attribute.Column
}

func columnsOf(schema *arrow.Schema) Columns {
	// A promoted column gets a role by its name, as "kind" does. It counts only if no other column has that role.
	promoted := rows.PromotedColumns(schema)
	ranked := arrow.NewSchema(append(table.Without(schema, namesOf(promoted)...).Fields(), promoted.Fields()...), nil)
	having := func(r role.Role) string { return first(role.Columns(ranked, r)) }
	// No roles are stored for these.
	named := func(names ...string) string {
		return first(slices.DeleteFunc(names, func(name string) bool { return !schema.HasField(name) }))
	}
	// A log's level and a span's status share a role, and a table of several signals has both.
	isLevel := func(name string) bool { return strings.Contains(name, "severity") }
	isStatus := func(name string) bool { return !isLevel(name) }
	return Columns{
		Signal: having(role.Signal), Service: having(role.Service),
		TraceID: having(role.TraceID), SpanID: having(role.SpanID), ParentID: having(role.ParentSpanID),
		Body:     having(role.Body),
		Level:    first(slices.DeleteFunc(role.Columns(ranked, role.Status), isStatus)),
		Severity: named("otel_severity_number", "severity_number", "severityNumber"),
		SpanMark: having(role.SpanMark), SpanName: having(role.SpanName), SpanEnd: having(role.SpanEnd),
		SpanKind:      named("otel_span_kind", "span_kind", "kind"),
		Status:        first(slices.DeleteFunc(role.Columns(ranked, role.Status), isLevel)),
		StatusMessage: having(role.StatusMessage), Events: named("otel_events", "events"),

		times: role.TimeSources(schema), sent: role.Columns(schema, role.RecordTime, role.SpanStart),
		attributes: attribute.Merged(schema),
	}
}

func namesOf(schema *arrow.Schema) (names []string) {
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func first(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[0]
}

// HoldsLogs reports whether the table has the columns that any log needs.
func (t Table) HoldsLogs() bool { return t.Column.Body != "" && len(t.Column.times) > 0 }

// HoldsSpans reports whether the table has the columns that any span needs.
func (t Table) HoldsSpans() bool {
	return t.Column.TraceID != "" && t.Column.SpanName != "" && len(t.Column.times) > 0
}
