package rows

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var pinotSchema = Schema{
	Name:      "pinot",
	Columns:   func(signal request.Signal, _ Envelope) []Column { return declared[signal].pinot },
	Lacks:     append([]pmetric.MetricType{pmetric.MetricTypeHistogram}, spotflowSchema.Lacks...),
	KeepsDots: true,
}

var pinotService = Promote("service.name", "service.name", text).as(role.Service)

var pinotLogs = []Column{
	column("severityText", text, perRecord, "The level, as the source named it.", fillSeverityText).as(role.Status),
	column("body", text, perRecord, "The body, as text.", fillBody).as(role.Body),
	column("traceId", text, perRecord, "The trace in which it was logged.", fillLogTraceID).as(role.TraceID),
	column("spanId", text, perRecord, "The span in which it was logged.", fillLogSpanID).as(role.SpanID),
	column("attributes", text, perRecord, "The log's attributes that were not promoted, as JSON.",
		fillUnpromoted).as(role.Attributes),
	column("resourceAttributes", text, perResource, "The resource's attributes, as JSON.",
		func(r *Row, c cell) { r.setObject(c, r.Resource.Attributes(), nil) }),
	pinotService,
	column("severityNumber", vector.Integer, perRecord, "The level, from 1 to 24.",
		func(r *Row, c cell) { c.SetInt(int32(r.Log.SeverityNumber())) }),
	column("ts", vector.Timestamp, perRecord, "The event time.", fillEventTime).as(role.EventTime),
	Date,
}

var pinotMetrics = []Column{
	column("metric", text, perMetric, "The metric's name.", fillMetricName).as(role.MetricName),
	column("labels", text, perRecord, "The point's attributes, as JSON.",
		func(r *Row, c cell) { r.setObject(c, r.Attributes, nil) }).as(role.Attributes),
	column("unit", text, perMetric, "Its unit.", fillUnit),
	column("description", text, perMetric, "Its description.", fillDescription),
	pinotService,
	pointValue,
	column("ts", vector.Timestamp, perRecord, "The event time.", fillEventTime).as(role.EventTime),
	Date,
}

var pinotTraces = []Column{
	column("Name", text, perRecord, "The operation.", fillSpanName).as(role.SpanName),
	column("Traceid", text, perRecord, "32 hex digits.", fillTraceID).as(role.TraceID),
	column("spanid", text, perRecord, "16 hex digits.", fillSpanID).as(role.SpanID),
	column("parent_tid", text, perRecord, "The parent span's id.", fillParentID).as(role.ParentSpanID),
	column("context", text, perRecord, "The span's attributes that were not promoted, as JSON.",
		fillUnpromoted).as(role.SpanMark),
	column("events", text, perRecord, "A JSON array of `name`, `timeUnixNano` and `attributes`.",
		func(r *Row, c cell) { c.SetString(jsonArray(r, r.Span.Events(), (*Row).appendEvent).Text) }),
	pinotService,
	Promote("http.method", "http.method", text),
	Promote("http.status_code", "http.status_code", text),
	column("start_time", vector.Timestamp, perRecord, "The event time.", fillEventTime).as(role.EventTime),
	column("end_time", vector.Timestamp, perRecord, "When the span ended.", fillEndTime).as(role.SpanEnd),
	Date,
}

// fillEndTime moves the end along with a start that was not believed, since no other column keeps the duration.
func fillEndTime(r *Row, c cell) {
	end := r.Span.EndTimestamp()
	if r.HasWrongTime() && end >= r.Timestamp {
		end = pcommon.NewTimestampFromTime(r.Time) + (end - r.Timestamp)
	}
	r.Set(c, vector.Timestamp.ID(), timeValue(end))
}

// fillUnpromoted fills the record's attributes, less those that reached a column of the record's signal.
func fillUnpromoted(r *Row, c cell) {
	var few [16]string
	promoted := few[:0]
	for i := range r.promoted.wanted {
		wanted := &r.promoted.wanted[i]
		if wanted.found[request.RecordLevel] && wanted.signals&(1<<r.Signal) != 0 {
			if _, ok := r.attributeAt(wanted, request.RecordLevel).Convert(wanted.kind); ok {
				promoted = append(promoted, wanted.key)
			}
		}
	}
	r.setObject(c, r.Attributes, func(key string) bool { return slices.Contains(promoted, key) })
}
