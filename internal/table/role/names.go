package role

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// byName lists the names under which the first release's tables keep each role. It never changes.
var byName = map[Role][]string{
	EventTime:     {"otel_timestamp", "commit_ts", "hour", "event_time", "ingested_at", "day"},
	EventDate:     {"otel_date"},
	RecordTime:    {"otel_time_unix_nano"},
	SpanStart:     {"otel_start_time_unix_nano"},
	SpanEnd:       {"otel_end_time_unix_nano", "end_timestamp", "end_time"},
	ObservedTime:  {"otel_observed_time_unit_nano", "observed_timestamp"},
	IngestTime:    {"ingress_enqueued_date_time"},
	OtherTime:     {"ts", "start_time", "timestamp"},
	Signal:        {"signal"},
	Service:       {"otel_service_name", "service.name", "service"},
	Resource:      {"resource"},
	Attributes:    {"otel_attributes", "labels", "attributes"},
	MetricName:    {"otel_name", "metric", "metric_name"},
	TraceID:       {"otel_trace_id", "trace_id", "Traceid", "traceId"},
	SpanID:        {"otel_span_id", "span_id", "spanid", "spanId"},
	ParentSpanID:  {"otel_parent_span_id", "parent_span_id", "parent_tid"},
	SpanMark:      {"otel_span_kind", "kind", "context"},
	SpanName:      {"otel_span_name", "name", "Name"},
	Body:          {"otel_body", "body"},
	Status:        {"otel_status_code", "otel_severity_text", "status_code", "severity_text", "severityText"},
	StatusMessage: {"otel_status_message", "status_message"},
	Bulky:         {"otel_restore", "otel_restore_scope", "otel_description"},
}

// FromNames gives roles by name to the columns of a table that was made without them: one of the
// first release, or one whose columns a user has named. A table that declares its EventDate is left as it is.
func FromNames(schema *arrow.Schema) *arrow.Schema {
	if Has(schema, EventDate) {
		return schema
	}
	fields := schema.Fields()
	for i, field := range fields {
		if Of(field) == "" {
			fields[i] = Assign(field, named(schema, field))
		}
	}
	return arrow.NewSchema(fields, nil)
}

func named(schema *arrow.Schema, field arrow.Field) Role {
	if slices.Contains(byName[EventTime], field.Name) && field.Name != eventTimeName(schema) {
		return ""
	}
	// These names are common, so they count only beside another column of the keboola or pinot schema.
	switch {
	case isTime(field) && field.Name == "timestamp" && schema.HasField("deployment_environment"):
		return RecordTime
	case isTime(field) && field.Name == "ts" && (schema.HasField("severityNumber") || schema.HasField("labels")),
		isTime(field) && field.Name == "start_time" && schema.HasField("parent_tid"):
		return EventTime
	}
	for r, names := range byName {
		if slices.Contains(names, field.Name) && r.fits(field) {
			return r
		}
	}
	return ""
}

// eventTimeName picks one column, where several have a name for the event's time: the first in byName.
func eventTimeName(schema *arrow.Schema) string {
	for _, name := range byName[EventTime] {
		if fields, found := schema.FieldsByName(name); found && isTime(fields[0]) {
			return name
		}
	}
	return ""
}

func isTime(field arrow.Field) bool {
	return field.Type.ID() == arrow.TIMESTAMP || field.Type.ID() == arrow.DATE32
}

func (r Role) fits(field arrow.Field) bool {
	switch r {
	case EventTime, EventDate:
		return isTime(field)
	case RecordTime, SpanStart, SpanEnd, ObservedTime, IngestTime:
		return isTime(field) || field.Type.ID() == arrow.INT64
	}
	return true
}
