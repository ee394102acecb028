package rows

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var spotflowSchema = Schema{
	Name:    "spotflow",
	Columns: spotflowColumns,
	Lacks:   []pmetric.MetricType{pmetric.MetricTypeExponentialHistogram, pmetric.MetricTypeSummary},
}

func spotflowColumns(signal request.Signal, envelope Envelope) []Column {
	return slices.Concat(envelope.columns(), []Column{Date, mergedAttributes}, declared[signal].spotflow)
}

var mergedAttributes = column(AttributesColumn, vector.StringMap, perRecord,
	"Resource, scope and record attributes, merged, as text.", fillAttributes).as(role.Attributes)

func fillTime(r *Row, c cell)         { r.setNanos(c, r.Timestamp) }
func fillSeverityText(r *Row, c cell) { c.SetText(r.Log.SeverityText()) }
func fillLogTraceID(r *Row, c cell)   { setTraceID(c, r.Log.TraceID()) }
func fillLogSpanID(r *Row, c cell)    { setSpanID(c, r.Log.SpanID()) }
func fillSpanName(r *Row, c cell)     { c.SetText(r.Span.Name()) }
func fillTraceID(r *Row, c cell)      { setTraceID(c, r.Span.TraceID()) }
func fillSpanID(r *Row, c cell)       { setSpanID(c, r.Span.SpanID()) }
func fillParentID(r *Row, c cell)     { setSpanID(c, r.Span.ParentSpanID()) }
func fillMetricName(r *Row, c cell)   { c.SetText(r.Metric.Name()) }
func fillUnit(r *Row, c cell)         { c.SetText(r.Metric.Unit()) }
func fillDescription(r *Row, c cell)  { c.SetText(r.Metric.Description()) }

var spotflowLogs = []Column{
	column("otel_time_unix_nano", long, perRecord, "When the event happened.", fillTime).as(role.RecordTime),
	column("otel_observed_time_unit_nano", long, perRecord,
		"When it was observed. The name's `unit` is as Spotflow spells it.",
		func(r *Row, c cell) { r.setNanos(c, r.Log.ObservedTimestamp()) }).as(role.ObservedTime),
	column("otel_severity_text", text, perRecord, "The level, as the source named it.",
		fillSeverityText).as(role.Status),
	column("otel_severity_number", long, perRecord, "The level, from 1 to 24; errors start at 17.",
		func(r *Row, c cell) { c.SetLong(int64(r.Log.SeverityNumber())) }),
	column("otel_body", text, perRecord, "The body, as text.", fillBody).as(role.Body),
}

var spotflowTraces = []Column{
	column("otel_start_time_unix_nano", long, perRecord, "When the span began.", fillTime).as(role.SpanStart),
	column("otel_end_time_unix_nano", long, perRecord, "When it ended.",
		func(r *Row, c cell) { r.setNanos(c, r.Span.EndTimestamp()) }).as(role.SpanEnd),
	column("otel_span_name", text, perRecord, "The operation.", fillSpanName).as(role.SpanName),
	column("otel_span_kind", text, perRecord,
		"`Server`, `Client`, `Internal`, `Producer`, `Consumer` or `Unspecified`.",
		func(r *Row, c cell) { c.SetString(enumName(r.Span.Kind())) }).as(role.SpanMark),
	column("otel_span_id", text, perRecord, "16 hex digits.", fillSpanID).as(role.SpanID),
	column("otel_parent_span_id", text, perRecord, "Null for a root span.", fillParentID).as(role.ParentSpanID),
	column("otel_trace_id", text, perRecord, "32 hex digits.", fillTraceID).as(role.TraceID),
	column("otel_trace_state", text, perRecord, "The W3C trace state.",
		func(r *Row, c cell) { c.SetText(r.Span.TraceState().AsRaw()) }),
	column("otel_status_code", text, perRecord, "`Unset`, `Ok` or `Error`.",
		func(r *Row, c cell) { c.SetString(enumName(r.Span.Status().Code())) }).as(role.Status),
	column("otel_status_message", text, perRecord, "Why it failed.",
		func(r *Row, c cell) { c.SetText(r.Span.Status().Message()) }).as(role.StatusMessage),
	column("otel_flags", long, perRecord, "The span's flags.",
		func(r *Row, c cell) { c.SetLong(int64(r.Span.Flags())) }),
	column("otel_events", texts, perRecord, "Each as JSON: `name`, `timeUnixNano`, `attributes`.",
		func(r *Row, c cell) { setTexts(r, c, r.Span.Events(), (*Row).appendEvent) }),
	column("otel_links", texts, perRecord, "Each as JSON: `traceId`, `spanId`, `traceState`, `attributes`, `flags`.",
		func(r *Row, c cell) { setTexts(r, c, r.Span.Links(), camelCaseLink) }),
}

// ofInstrument prefixes columns with an instrument's name, and leaves them null for the others.
func ofInstrument(instrument pmetric.MetricType, columns ...Column) []Column {
	for i := range columns {
		columns[i].Name = "otel_" + InstrumentName(instrument) + "_" + columns[i].Name
		columns[i].Only = instrument
	}
	return columns
}

var (
	pointValue = column("value", double, perRecord, "The value.", fillNumber)
	pointFlags = column("flags", long, perRecord, "1 if the point marks a missing value.",
		func(r *Row, c cell) { c.SetLong(int64(r.PointFlags)) })
	temporality = column("aggregation_temporality", text, perMetric, "`Cumulative`, `Delta` or `Unspecified`.",
		func(r *Row, c cell) {
			t, _ := r.Temporality()
			c.SetString(enumName(t))
		})
)

// distribution is what both kinds of histogram point have.
type distribution interface {
	Count() uint64
	HasSum() bool
	Sum() float64
	HasMin() bool
	Min() float64
	HasMax() bool
	Max() float64
}

func distributionColumns[P distribution](point func(*Row) P) []Column {
	return []Column{
		column("count", long, perRecord, "How many values there were.",
			func(r *Row, c cell) { c.SetLong(r.saturate(point(r).Count())) }),
		column("sum", double, perRecord, "Their sum.",
			func(r *Row, c cell) { setOptional(c, point(r).HasSum(), point(r).Sum()) }),
		column("min", double, perRecord, "The least.",
			func(r *Row, c cell) { setOptional(c, point(r).HasMin(), point(r).Min()) }),
		column("max", double, perRecord, "The greatest.",
			func(r *Row, c cell) { setOptional(c, point(r).HasMax(), point(r).Max()) }),
	}
}

var spotflowMetrics = slices.Concat(
	[]Column{
		column("otel_time_unix_nano", long, perRecord, "When the point was taken.", fillTime).as(role.RecordTime),
		column("otel_start_time_unix_nano", long, perRecord, "When its period began.",
			func(r *Row, c cell) { r.setNanos(c, r.Start) }).as(role.SpanStart),
		column("otel_name", text, perMetric, "The metric's name.", fillMetricName).as(role.MetricName),
		column("otel_unit", text, perMetric, "Its unit.", fillUnit),
		column("otel_instrument", text, perMetric, "Its type, which says which of the following columns are set.",
			func(r *Row, c cell) { c.SetString(InstrumentName(r.Instrument)) }),
	},
	ofInstrument(pmetric.MetricTypeGauge, pointValue, pointFlags),
	ofInstrument(pmetric.MetricTypeSum, pointValue, pointFlags,
		column("is_monotonic", vector.Boolean, perMetric, "Whether it only rises.",
			func(r *Row, c cell) { c.SetBool(r.Metric.Sum().IsMonotonic()) }),
		temporality),
	ofInstrument(pmetric.MetricTypeHistogram, append(
		distributionColumns(func(r *Row) pmetric.HistogramDataPoint { return r.Histogram }),
		column("bucket_counts", longs, perRecord, "The count in each bucket.",
			func(r *Row, c cell) { r.setCounts(c, r.Histogram.BucketCounts()) }),
		column("explicit_bounds", doubles, perRecord, "The upper bound of each bucket but the last.",
			func(r *Row, c cell) {
				setDoubles(c, r.Histogram.ExplicitBounds(), func(f float64) float64 { return f })
			}),
		pointFlags, temporality)...),
)
