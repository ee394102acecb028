package rows

import (
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Field is a member of the flattened record, which mappings read and the keboola
// schema stores.
type Field struct {
	Name string
	Role role.Role // of its column in the keboola schema
	Type arrow.DataType
	Per  request.Level
	Doc  string
	Get  func(*Row) Value
}

// Fields returns the flattened record of a signal.
func Fields(signal request.Signal) []Field {
	return slices.Concat(declared[signal].fields, commonFields)
}

var keboolaSchema = Schema{Name: "keboola", Columns: func(signal request.Signal, _ Envelope) []Column {
	var columns []Column
	for _, field := range Fields(signal) {
		kind := field.Type.ID()
		columns = append(columns, column(field.Name, field.Type, field.Per, field.Doc, func(r *Row, c cell) {
			v := field.Get(r)
			if kind == arrow.FLOAT64 && v.Kind == Long {
				v = doubleValue(true, float64(v.Long)) // The nearest double beats a null.
			}
			r.Set(c, kind, v)
		}).as(field.Role))
	}
	return append(columns,
		column("service", text, perResource, "The resource's `service.name`.",
			func(r *Row, c cell) { r.resourceText(c, "service.name") }).as(role.Service),
		column("deployment_environment", text, perResource,
			"The resource's `deployment.environment`, else `deployment.environment.name`.",
			func(r *Row, c cell) { r.resourceText(c, "deployment.environment", "deployment.environment.name") }),
		Date)
}}

func (r *Row) idValue(id []byte) Value {
	if allZero(id) {
		return Value{}
	}
	return r.borrowed(Text, hex.AppendEncode(r.scratch(), id))
}

func (r *Row) traceIDValue(id [16]byte) Value { return r.idValue(id[:]) }
func (r *Row) spanIDValue(id [8]byte) Value   { return r.idValue(id[:]) }

var timeField = Field{"timestamp", role.RecordTime, vector.Timestamp, perRecord, "The record's time; a span's start.",
	func(r *Row) Value { return timeValue(r.Timestamp) }}

var commonFields = []Field{
	{"attributes", role.Attributes, text, perRecord, "The record's attributes, as JSON.",
		func(r *Row) Value { return Value{Kind: Object, Map: r.Attributes} }},
	{"resource", role.Resource, text, perResource, "The resource's attributes, as JSON.",
		func(r *Row) Value { return Value{Kind: Object, Map: r.Resource.Attributes()} }},
	{"scope", "", text, perScope, "JSON: `name`, `version`.", func(r *Row) Value {
		b := r.text.quote(append(r.scratch(), `{"name":`...), r.Scope.Name())
		b = r.text.quote(append(b, `,"version":`...), r.Scope.Version())
		return r.borrowed(JSON, append(b, '}'))
	}},
}

var logFields = []Field{
	timeField,
	{"observed_timestamp", role.ObservedTime, vector.Timestamp, perRecord, "When it was observed.",
		func(r *Row) Value { return timeValue(r.Log.ObservedTimestamp()) }},
	{"severity_number", "", long, perRecord, "The level, from 1 to 24.",
		func(r *Row) Value { return longValue(r.Log.SeverityNumber()) }},
	{"severity_text", role.Status, text, perRecord, "The level, as the source named it.",
		func(r *Row) Value { return textValue(r.Log.SeverityText()) }},
	{"body", role.Body, text, perRecord, "The body.", func(r *Row) Value { return r.ValueOf(r.Log.Body()) }},
	{"flags", "", long, perRecord, "The trace flags.", func(r *Row) Value { return longValue(r.Log.Flags()) }},
	{"trace_id", role.TraceID, text, perRecord, "The trace in which it was logged.",
		func(r *Row) Value { return r.traceIDValue(r.Log.TraceID()) }},
	{"span_id", role.SpanID, text, perRecord, "The span in which it was logged.",
		func(r *Row) Value { return r.spanIDValue(r.Log.SpanID()) }},
}

var spanFields = []Field{
	timeField,
	{"end_timestamp", role.SpanEnd, vector.Timestamp, perRecord, "When the span ended.",
		func(r *Row) Value { return timeValue(r.Span.EndTimestamp()) }},
	{"trace_id", role.TraceID, text, perRecord, "32 hex digits.",
		func(r *Row) Value { return r.traceIDValue(r.Span.TraceID()) }},
	{"span_id", role.SpanID, text, perRecord, "16 hex digits.",
		func(r *Row) Value { return r.spanIDValue(r.Span.SpanID()) }},
	{"parent_span_id", role.ParentSpanID, text, perRecord, "Missing for a root span.",
		func(r *Row) Value { return r.spanIDValue(r.Span.ParentSpanID()) }},
	{"trace_state", "", text, perRecord, "The W3C trace state.",
		func(r *Row) Value { return textValue(r.Span.TraceState().AsRaw()) }},
	{"name", role.SpanName, text, perRecord, "The operation.", func(r *Row) Value { return textValue(r.Span.Name()) }},
	{"kind", role.SpanMark, text, perRecord, "`Server`, `Client` and so on.",
		func(r *Row) Value { return textValue(enumName(r.Span.Kind())) }},
	{"flags", "", long, perRecord, "The span's flags.", func(r *Row) Value { return longValue(r.Span.Flags()) }},
	{"status_code", role.Status, text, perRecord, "`Unset`, `Ok` or `Error`.",
		func(r *Row) Value { return textValue(enumName(r.Span.Status().Code())) }},
	{"status_message", role.StatusMessage, text, perRecord, "Why it failed.",
		func(r *Row) Value { return textValue(r.Span.Status().Message()) }},
	{"events", "", text, perRecord, "A JSON array of `timestamp`, `name`, `attributes`.", func(r *Row) Value {
		return jsonArray(r, r.Span.Events(), func(r *Row, b []byte, event ptrace.SpanEvent) []byte {
			b = r.AppendJSON(append(b, `{"timestamp":`...), timeValue(event.Timestamp()))
			b = r.text.quote(append(b, `,"name":`...), event.Name())
			return append(r.text.object(append(b, `,"attributes":`...), event.Attributes(), nil), '}')
		})
	}},
	{"links", "", text, perRecord, "A JSON array of `trace_id`, `span_id`, `trace_state`, `attributes`, `flags`.",
		func(r *Row) Value { return jsonArray(r, r.Span.Links(), snakeCaseLink) }},
}

// when makes a field that only points of one instrument have.
func when(instrument pmetric.MetricType, get func(*Row) Value) func(*Row) Value {
	return func(r *Row) Value {
		if r.Instrument != instrument {
			return Value{}
		}
		return get(r)
	}
}

// ofDistribution makes a field of both kinds of histogram, and of a summary if summary is set.
func ofDistribution(get func(*Row, distribution) Value, summary func(*Row) Value) func(*Row) Value {
	return func(r *Row) Value {
		switch {
		case r.Instrument == pmetric.MetricTypeHistogram:
			return get(r, &r.Histogram)
		case r.Instrument == pmetric.MetricTypeExponentialHistogram:
			return get(r, &r.Exponential)
		case r.Instrument == pmetric.MetricTypeSummary && summary != nil:
			return summary(r)
		}
		return Value{}
	}
}

var pointFields = []Field{
	{"metric_name", role.MetricName, text, perMetric, "The metric's name.",
		func(r *Row) Value { return textValue(r.Metric.Name()) }},
	{"metric_description", "", text, perMetric, "Its description.",
		func(r *Row) Value { return textValue(r.Metric.Description()) }},
	{"metric_unit", "", text, perMetric, "Its unit.", func(r *Row) Value { return textValue(r.Metric.Unit()) }},
	{"metric_type", "", text, perMetric, "`gauge`, `sum`, `histogram`, `exponential_histogram` or `summary`.",
		func(r *Row) Value { return textValue(InstrumentName(r.Instrument)) }},
	{"start_timestamp", "", vector.Timestamp, perRecord, "When the point's period began.",
		func(r *Row) Value { return timeValue(r.Start) }},
	timeField,
	{"value", "", double, perRecord, "Of a gauge or sum.", func(r *Row) Value {
		if r.Instrument != pmetric.MetricTypeGauge && r.Instrument != pmetric.MetricTypeSum {
			return Value{}
		}
		if r.Number.ValueType() == pmetric.NumberDataPointValueTypeInt {
			return longValue(r.Number.IntValue())
		}
		return doubleValue(r.Number.ValueType() == pmetric.NumberDataPointValueTypeDouble, r.Number.DoubleValue())
	}},
	{"is_monotonic", "", vector.Boolean, perMetric, "Of a sum.",
		when(pmetric.MetricTypeSum, func(r *Row) Value { return BoolValue(r.Metric.Sum().IsMonotonic()) })},
	{"aggregation_temporality", "", text, perMetric, "Of a sum or histogram.", func(r *Row) Value {
		if t, ok := r.Temporality(); ok {
			return textValue(enumName(t))
		}
		return Value{}
	}},
	{"count", "", long, perRecord, "Of a histogram or summary.", ofDistribution(
		func(r *Row, d distribution) Value { return longValue(r.saturate(d.Count())) },
		func(r *Row) Value { return longValue(r.saturate(r.Summary.Count())) })},
	{"sum", "", double, perRecord, "Of a histogram or summary.", ofDistribution(
		func(_ *Row, d distribution) Value { return doubleValue(d.HasSum(), d.Sum()) },
		func(r *Row) Value { return doubleValue(true, r.Summary.Sum()) })},
	{"min", "", double, perRecord, "Of a histogram.",
		ofDistribution(func(_ *Row, d distribution) Value { return doubleValue(d.HasMin(), d.Min()) }, nil)},
	{"max", "", double, perRecord, "Of a histogram.",
		ofDistribution(func(_ *Row, d distribution) Value { return doubleValue(d.HasMax(), d.Max()) }, nil)},
	{"bucket_counts", "", text, perRecord, "Of a histogram, as JSON.",
		when(pmetric.MetricTypeHistogram, func(r *Row) Value {
			return jsonArray(r, r.Histogram.BucketCounts(), appendCount)
		})},
	{"explicit_bounds", "", text, perRecord, "Of a histogram, as JSON.",
		when(pmetric.MetricTypeHistogram, func(r *Row) Value {
			return jsonArray(r, r.Histogram.ExplicitBounds(), appendBound)
		})},
	{"scale", "", long, perRecord, "Of an exponential histogram.",
		when(pmetric.MetricTypeExponentialHistogram, func(r *Row) Value { return longValue(r.Exponential.Scale()) })},
	{"zero_count", "", long, perRecord, "Of an exponential histogram.", when(pmetric.MetricTypeExponentialHistogram,
		func(r *Row) Value { return longValue(r.saturate(r.Exponential.ZeroCount())) })},
	{"quantile_values", "", text, perRecord, "Of a summary: a JSON array of `quantile`, `value`.",
		when(pmetric.MetricTypeSummary, func(r *Row) Value {
			return jsonArray(r, r.Summary.QuantileValues(), appendQuantile)
		})},
}

func appendCount(r *Row, b []byte, n uint64) []byte  { return strconv.AppendInt(b, r.saturate(n), 10) }
func appendBound(r *Row, b []byte, f float64) []byte { return r.text.number(b, f) }

func appendQuantile(r *Row, b []byte, q pmetric.SummaryDataPointValueAtQuantile) []byte {
	b = r.text.number(append(b, `{"quantile":`...), q.Quantile())
	return append(r.text.number(append(b, `,"value":`...), q.Value()), '}')
}
