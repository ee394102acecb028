package request

import (
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// AppendScope adds an empty resource and scope, and returns a Record that points at them.
func (r *Request) AppendScope(resourceSchemaURL, scopeSchemaURL string) *Record {
	at := &Record{Request: r}
	var resource, scope interface{ SetSchemaUrl(string) }
	switch r.Signal {
	case Logs:
		at.ResourceLogs = r.Logs.ResourceLogs().AppendEmpty()
		at.ScopeLogs = at.ResourceLogs.ScopeLogs().AppendEmpty()
		resource, scope, at.Resource, at.Scope = at.ResourceLogs, at.ScopeLogs, at.ResourceLogs.Resource(), at.ScopeLogs.Scope()
	case Metrics:
		at.ResourceMetrics = r.Metrics.ResourceMetrics().AppendEmpty()
		at.ScopeMetrics = at.ResourceMetrics.ScopeMetrics().AppendEmpty()
		resource, scope, at.Resource, at.Scope = at.ResourceMetrics, at.ScopeMetrics, at.ResourceMetrics.Resource(), at.ScopeMetrics.Scope()
	case Traces:
		at.ResourceSpans = r.Traces.ResourceSpans().AppendEmpty()
		at.ScopeSpans = at.ResourceSpans.ScopeSpans().AppendEmpty()
		resource, scope, at.Resource, at.Scope = at.ResourceSpans, at.ScopeSpans, at.ResourceSpans.Resource(), at.ScopeSpans.Scope()
	}
	resource.SetSchemaUrl(resourceSchemaURL)
	scope.SetSchemaUrl(scopeSchemaURL)
	return at
}

// SetInstrument gives an empty metric its type.
func SetInstrument(metric pmetric.Metric, instrument pmetric.MetricType) {
	switch instrument {
	case pmetric.MetricTypeGauge:
		metric.SetEmptyGauge()
	case pmetric.MetricTypeSum:
		metric.SetEmptySum()
	case pmetric.MetricTypeHistogram:
		metric.SetEmptyHistogram()
	case pmetric.MetricTypeExponentialHistogram:
		metric.SetEmptyExponentialHistogram()
	case pmetric.MetricTypeSummary:
		metric.SetEmptySummary()
	}
}

// AppendEmpty adds a record to r's scope or metric, and points r at it.
func (r *Record) AppendEmpty() {
	switch {
	case r.Signal == Logs:
		r.Log = r.ScopeLogs.LogRecords().AppendEmpty()
		r.Attributes = r.Log.Attributes()
	case r.Signal == Traces:
		r.Span = r.ScopeSpans.Spans().AppendEmpty()
		r.Attributes = r.Span.Attributes()
	case r.Instrument == pmetric.MetricTypeGauge:
		r.Number = r.Metric.Gauge().DataPoints().AppendEmpty()
		r.Attributes = r.Number.Attributes()
	case r.Instrument == pmetric.MetricTypeSum:
		r.Number = r.Metric.Sum().DataPoints().AppendEmpty()
		r.Attributes = r.Number.Attributes()
	case r.Instrument == pmetric.MetricTypeHistogram:
		r.Histogram = r.Metric.Histogram().DataPoints().AppendEmpty()
		r.Attributes = r.Histogram.Attributes()
	case r.Instrument == pmetric.MetricTypeExponentialHistogram:
		r.Exponential = r.Metric.ExponentialHistogram().DataPoints().AppendEmpty()
		r.Attributes = r.Exponential.Attributes()
	default:
		r.Summary = r.Metric.Summary().DataPoints().AppendEmpty()
		r.Attributes = r.Summary.Attributes()
	}
}

// AppendCopy adds a copy of a record of the same signal and instrument.
func (r *Record) AppendCopy(from *Record) {
	r.AppendEmpty()
	switch {
	case r.Signal == Logs:
		from.Log.CopyTo(r.Log)
	case r.Signal == Traces:
		from.Span.CopyTo(r.Span)
	case r.Instrument == pmetric.MetricTypeHistogram:
		from.Histogram.CopyTo(r.Histogram)
	case r.Instrument == pmetric.MetricTypeExponentialHistogram:
		from.Exponential.CopyTo(r.Exponential)
	case r.Instrument == pmetric.MetricTypeSummary:
		from.Summary.CopyTo(r.Summary)
	default:
		from.Number.CopyTo(r.Number)
	}
}

// Point returns the current data point, whatever its type.
func (r *Record) Point() any {
	switch r.Instrument {
	case pmetric.MetricTypeHistogram:
		return r.Histogram
	case pmetric.MetricTypeExponentialHistogram:
		return r.Exponential
	case pmetric.MetricTypeSummary:
		return r.Summary
	}
	return r.Number
}
