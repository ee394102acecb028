package rows

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var otelSchema = Schema{Name: "otel", Columns: func(signal request.Signal, envelope Envelope) []Column {
	// The restore columns follow those that can lose something, since they hold what those have lost.
	columns := slices.Concat(spotflowColumns(signal, envelope), otelCommon, declared[signal].otel, restoreColumns)
	if signal == request.Metrics {
		columns = append(columns, seriesColumn)
	}
	return columns
}}

var otelCommon = []Column{
	column("otel_timestamp", vector.Timestamp, perRecord, "The event time.", fillEventTime).as(role.EventTime),
	column("otel_service_name", text, perResource, "The resource's `service.name`.",
		func(r *Row, c cell) { r.resourceText(c, "service.name") }).as(role.Service),
	column("otel_scope_name", text, perScope, "The instrumentation library.",
		func(r *Row, c cell) { c.SetText(r.Scope.Name()) }),
	column("otel_scope_version", text, perScope, "Its version.", func(r *Row, c cell) { c.SetText(r.Scope.Version()) }),
}

var otelLogs = []Column{
	column("otel_trace_id", text, perRecord, "The trace in which it was logged.", fillLogTraceID).as(role.TraceID),
	column("otel_span_id", text, perRecord, "The span in which it was logged.", fillLogSpanID).as(role.SpanID),
	column("otel_flags", long, perRecord, "The trace flags.", func(r *Row, c cell) { c.SetLong(int64(r.Log.Flags())) }),
	column("otel_event_name", text, perRecord, "Set if the log is an event.",
		func(r *Row, c cell) { c.SetText(r.Log.EventName()) }),
}

type exponential = pmetric.ExponentialHistogramDataPoint

func bucketColumns(side string, buckets func(exponential) pmetric.ExponentialHistogramDataPointBuckets) []Column {
	return []Column{
		column(side+"_offset", long, perRecord, "The index of the first "+side+" bucket.",
			func(r *Row, c cell) { c.SetLong(int64(buckets(r.Exponential).Offset())) }),
		column(side+"_bucket_counts", longs, perRecord, "The count in each "+side+" bucket.",
			func(r *Row, c cell) { r.setCounts(c, buckets(r.Exponential).BucketCounts()) }),
	}
}

func quantileColumn(name, doc string, part func(pmetric.SummaryDataPointValueAtQuantile) float64) Column {
	return column(name, doubles, perRecord, doc,
		func(r *Row, c cell) { setDoubles(c, r.Summary.QuantileValues(), part) })
}

var otelMetrics = slices.Concat(
	[]Column{
		column("otel_description", text, perMetric, "The metric's description.", fillDescription).as(role.Bulky),
		column("otel_exemplars", texts, perRecord,
			"Each as JSON: `timeUnixNano`, `value`, `traceId`, `spanId`, `attributes`.", func(r *Row, c cell) {
				if exemplars, ok := r.Exemplars(); ok {
					setTexts(r, c, exemplars, (*Row).appendExemplar)
				}
			}),
	},
	ofInstrument(pmetric.MetricTypeExponentialHistogram, slices.Concat(
		distributionColumns(func(r *Row) exponential { return r.Exponential }),
		[]Column{
			column("scale", long, perRecord, "The buckets' base is 2^(2^-scale).",
				func(r *Row, c cell) { c.SetLong(int64(r.Exponential.Scale())) }),
			column("zero_count", long, perRecord, "How many values count as zero.",
				func(r *Row, c cell) { c.SetLong(r.saturate(r.Exponential.ZeroCount())) }),
			column("zero_threshold", double, perRecord, "Up to where they do.",
				func(r *Row, c cell) { c.SetDouble(r.Exponential.ZeroThreshold()) }),
		},
		bucketColumns("positive", exponential.Positive),
		bucketColumns("negative", exponential.Negative),
		[]Column{pointFlags, temporality},
	)...),
	ofInstrument(pmetric.MetricTypeSummary,
		column("count", long, perRecord, "How many values there were.",
			func(r *Row, c cell) { c.SetLong(r.saturate(r.Summary.Count())) }),
		column("sum", double, perRecord, "Their sum.", func(r *Row, c cell) { c.SetDouble(r.Summary.Sum()) }),
		quantileColumn("quantiles", "The quantiles, from 0 to 1.", pmetric.SummaryDataPointValueAtQuantile.Quantile),
		quantileColumn("values", "The value at each.", pmetric.SummaryDataPointValueAtQuantile.Value),
		pointFlags),
)
