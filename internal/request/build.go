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

// AppendScopeOf is AppendScope with a copy of another record's resource and scope.
func (r *Request) AppendScopeOf(from *Record) *Record {
	at := r.AppendScope(from.ResourceSchemaURL, from.ScopeSchemaURL)
	from.Resource.CopyTo(at.Resource)
	from.Scope.CopyTo(at.Scope)
	return at
}

// AppendMetric adds a metric of r's instrument to r's scope, and points r at it.
func (r *Record) AppendMetric(temporality pmetric.AggregationTemporality, monotonic bool) {
	r.Metric = r.ScopeMetrics.Metrics().AppendEmpty()
	switch r.Instrument {
	case pmetric.MetricTypeGauge:
		r.Metric.SetEmptyGauge()
	case pmetric.MetricTypeSum:
		r.Metric.SetEmptySum().SetAggregationTemporality(temporality)
		r.Metric.Sum().SetIsMonotonic(monotonic)
	case pmetric.MetricTypeHistogram:
		r.Metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeExponentialHistogram:
		r.Metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeSummary:
		r.Metric.SetEmptySummary()
	}
}

// AppendMetricOf is AppendMetric with a copy of another point's metric, less its points.
// It does nothing for logs and spans.
func (r *Record) AppendMetricOf(from *Record) {
	if r.Signal != Metrics {
		return
	}
	temporality, _ := from.Temporality()
	r.Instrument = from.Instrument
	r.AppendMetric(temporality, from.Instrument == pmetric.MetricTypeSum && from.Metric.Sum().IsMonotonic())
	r.Metric.SetName(from.Metric.Name())
	r.Metric.SetUnit(from.Metric.Unit())
	r.Metric.SetDescription(from.Metric.Description())
	from.Metric.Metadata().CopyTo(r.Metric.Metadata())
}

// Filter returns a request with copies of the records to keep.
func (r *Request) Filter(keep func(*Record) bool) *Request {
	kept := New(r.Signal)
	var from Record
	var into *Record
	from.Walk(r, func() bool {
		if keep(&from) {
			if from.Changed <= ScopeLevel {
				into = kept.AppendScopeOf(&from)
			}
			if from.Changed <= MetricLevel {
				into.AppendMetricOf(&from)
			}
			into.AppendCopy(&from)
			from.Changed = RecordLevel
		}
		return true
	})
	return kept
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
