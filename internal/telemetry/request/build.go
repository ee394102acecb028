package request

import (
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// AppendResource adds an empty resource to r's request, and points r at it.
func (r *Record) AppendResource(schemaURL string) {
	switch r.Signal {
	case Logs:
		r.ResourceLogs = r.Logs.ResourceLogs().AppendEmpty()
		r.ResourceLogs.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceLogs.Resource()
	case Metrics:
		r.ResourceMetrics = r.Metrics.ResourceMetrics().AppendEmpty()
		r.ResourceMetrics.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceMetrics.Resource()
	case Traces:
		r.ResourceSpans = r.Traces.ResourceSpans().AppendEmpty()
		r.ResourceSpans.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceSpans.Resource()
	}
}

// AppendResourceScope adds an empty scope to r's resource, and points r at it.
func (r *Record) AppendResourceScope(schemaURL string) {
	switch r.Signal {
	case Logs:
		r.ScopeLogs = r.ResourceLogs.ScopeLogs().AppendEmpty()
		r.ScopeLogs.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeLogs.Scope()
	case Metrics:
		r.ScopeMetrics = r.ResourceMetrics.ScopeMetrics().AppendEmpty()
		r.ScopeMetrics.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeMetrics.Scope()
	case Traces:
		r.ScopeSpans = r.ResourceSpans.ScopeSpans().AppendEmpty()
		r.ScopeSpans.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeSpans.Scope()
	}
}

// AppendScope adds an empty resource and scope, and returns a Record that points at them.
func (r *Request) AppendScope(resourceSchemaURL, scopeSchemaURL string) *Record {
	at := &Record{Request: r}
	at.AppendResource(resourceSchemaURL)
	at.AppendResourceScope(scopeSchemaURL)
	return at
}

// AppendLevelOf adds a copy of one level of another record, without the levels inside it, and points r at the copy.
func (r *Record) AppendLevelOf(from *Record, level Level) {
	switch level {
	case ResourceLevel:
		r.AppendResource(from.ResourceSchemaURL)
		from.Resource.CopyTo(r.Resource)
	case ScopeLevel:
		r.AppendResourceScope(from.ScopeSchemaURL)
		from.Scope.CopyTo(r.Scope)
	case MetricLevel:
		r.appendMetricOf(from)
	case RecordLevel:
		r.AppendCopy(from)
	}
}

// AppendLevelsOf adds a copy of another record and of what encloses it, from the outermost level given.
// The copy shares the levels further out with the record that r pointed at.
func (r *Record) AppendLevelsOf(from *Record, outermost Level) {
	for level := outermost; level <= RecordLevel; level++ {
		r.AppendLevelOf(from, level)
	}
}

// Only returns a request that holds a copy of one level of r. The levels around it are empty.
func (r *Record) Only(level Level) *Request {
	part := New(r.Signal)
	into := &Record{Request: part, Instrument: r.Instrument}
	if level > ResourceLevel {
		into.AppendResource("")
	}
	if level > ScopeLevel {
		into.AppendResourceScope("")
	}
	if level > MetricLevel && r.Signal == Metrics {
		into.AppendMetric(pmetric.AggregationTemporalityUnspecified, false)
	}
	into.AppendLevelOf(r, level)
	return part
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

// appendMetricOf is AppendMetric with a copy of another point's metric, less its points.
// It does nothing for logs and spans.
func (r *Record) appendMetricOf(from *Record) {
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

// Filter returns a request with copies of the records to keep. They share what they shared before.
func (r *Request) Filter(keep func(*Record) bool) *Request {
	into := Record{Request: New(r.Signal)}
	var from Record
	from.Walk(r, func() bool {
		if keep(&from) {
			into.AppendLevelsOf(&from, from.Changed)
			from.Changed = RecordLevel
		}
		return true
	})
	return into.Request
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
