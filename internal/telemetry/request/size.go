package request

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Size returns the length of the payload as OTLP protobuf.
func (r *Request) Size() int {
	switch r.Signal {
	case Logs:
		return (&plog.ProtoMarshaler{}).LogsSize(r.Logs)
	case Metrics:
		return (&pmetric.ProtoMarshaler{}).MetricsSize(r.Metrics)
	}
	return (&ptrace.ProtoMarshaler{}).TracesSize(r.Traces)
}

// framing is the most that a tag and a length add to a message.
const framing = 6

// SizeOf returns the bytes of protobuf that one level takes, without those inside it. It may be a few too many.
func (r *Record) SizeOf(level Level) int {
	var points pmetric.ProtoMarshaler
	switch {
	case level < RecordLevel:
		return framing + r.Only(level).Size()
	case r.Signal == Logs:
		return framing + (&plog.ProtoMarshaler{}).LogRecordSize(r.Log)
	case r.Signal == Traces:
		return framing + (&ptrace.ProtoMarshaler{}).SpanSize(r.Span)
	case r.Instrument == pmetric.MetricTypeHistogram:
		return framing + points.HistogramDataPointSize(r.Histogram)
	case r.Instrument == pmetric.MetricTypeExponentialHistogram:
		return framing + points.ExponentialHistogramDataPointSize(r.Exponential)
	case r.Instrument == pmetric.MetricTypeSummary:
		return framing + points.SummaryDataPointSize(r.Summary)
	}
	return framing + points.NumberDataPointSize(r.Number)
}
