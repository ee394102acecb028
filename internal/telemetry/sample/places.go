package sample

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Nested returns a text inside some levels of maps, or of arrays.
func Nested(levels int, arrays bool, text string) pcommon.Value {
	outermost := pcommon.NewValueEmpty()
	v := outermost
	for range levels {
		if arrays {
			v = v.SetEmptySlice().AppendEmpty()
		} else {
			v = v.SetEmptyMap().PutEmpty("k")
		}
	}
	v.SetStr(text)
	return outermost
}

// InEachPlace returns, for every place where a value can stand, a request of one record that has it there.
func InEachPlace(v pcommon.Value) map[string]*request.Request {
	requests := map[string]*request.Request{}
	record := func(signal request.Signal, place string) *request.Record {
		r := request.New(signal)
		r.Envelope = request.NewEnvelope()
		requests[signal.String()+" "+place] = r
		at := r.AppendScope("", "")
		if signal == request.Metrics {
			at.Instrument = pmetric.MetricTypeGauge
			at.AppendMetric(pmetric.AggregationTemporalityUnspecified, false)
		}
		at.AppendEmpty()
		return at
	}
	put := func(into pcommon.Map) { v.CopyTo(into.PutEmpty("value")) }
	for _, signal := range request.Signals {
		put(record(signal, "resource").Resource.Attributes())
		put(record(signal, "scope").Scope.Attributes())
		put(record(signal, "record").Attributes)
	}
	v.CopyTo(record(request.Logs, "body").Log.Body())
	put(record(request.Traces, "event").Span.Events().AppendEmpty().Attributes())
	put(record(request.Traces, "link").Span.Links().AppendEmpty().Attributes())
	put(record(request.Metrics, "metadata").Metric.Metadata())
	put(record(request.Metrics, "exemplar").Number.Exemplars().AppendEmpty().FilteredAttributes())
	return requests
}
