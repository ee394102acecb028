package request

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Level is a layer of a request. Each encloses the next.
type Level int

// The levels. Logs and spans have one, empty, metric level in each scope.
const (
	RequestLevel Level = iota
	ResourceLevel
	ScopeLevel
	MetricLevel
	RecordLevel
)

// Record is a log, span or point with all that encloses it.
// Only the fields of its signal and instrument are set.
type Record struct {
	*Request
	// Changed is the outermost level that Walk has moved on since the caller last set it.
	Changed Level

	Resource          pcommon.Resource
	Scope             pcommon.InstrumentationScope
	ResourceSchemaURL string
	ScopeSchemaURL    string
	Attributes        pcommon.Map
	Timestamp         pcommon.Timestamp // a log's or point's time, or a span's start

	ResourceLogs plog.ResourceLogs
	ScopeLogs    plog.ScopeLogs
	Log          plog.LogRecord

	ResourceSpans ptrace.ResourceSpans
	ScopeSpans    ptrace.ScopeSpans
	Span          ptrace.Span

	ResourceMetrics pmetric.ResourceMetrics
	ScopeMetrics    pmetric.ScopeMetrics
	Metric          pmetric.Metric
	Instrument      pmetric.MetricType
	Number          pmetric.NumberDataPoint
	Histogram       pmetric.HistogramDataPoint
	Exponential     pmetric.ExponentialHistogramDataPoint
	Summary         pmetric.SummaryDataPoint
	Start           pcommon.Timestamp
	PointFlags      pmetric.DataPointFlags
}

// Usable reports whether a time is set and fits a long.
func Usable(t pcommon.Timestamp) bool { return t > 0 && t <= math.MaxInt64 }

// EventMicros returns the event time: the record's own, else a log's observed
// time, else the ingest time.
func (r *Record) EventMicros() int64 {
	switch {
	case Usable(r.Timestamp):
		return int64(r.Timestamp / 1000)
	case r.Signal == Logs && Usable(r.Log.ObservedTimestamp()):
		return int64(r.Log.ObservedTimestamp() / 1000)
	}
	return r.Time.UnixMicro()
}

// Exemplars returns a point's exemplars. A summary has none to return.
func (r *Record) Exemplars() (_ pmetric.ExemplarSlice, ok bool) {
	switch r.Instrument {
	case pmetric.MetricTypeGauge, pmetric.MetricTypeSum:
		return r.Number.Exemplars(), true
	case pmetric.MetricTypeHistogram:
		return r.Histogram.Exemplars(), true
	case pmetric.MetricTypeExponentialHistogram:
		return r.Exponential.Exemplars(), true
	}
	return pmetric.ExemplarSlice{}, false
}

// Temporality returns that of a sum or a histogram of either kind.
func (r *Record) Temporality() (_ pmetric.AggregationTemporality, ok bool) {
	switch r.Instrument {
	case pmetric.MetricTypeSum:
		return r.Metric.Sum().AggregationTemporality(), true
	case pmetric.MetricTypeHistogram:
		return r.Metric.Histogram().AggregationTemporality(), true
	case pmetric.MetricTypeExponentialHistogram:
		return r.Metric.ExponentialHistogram().AggregationTemporality(), true
	}
	return 0, false
}

// Walk points r at each record of a request in turn, while visit returns true.
// It reports whether it reached the end.
func (r *Record) Walk(request *Request, visit func() bool) bool {
	*r = Record{Request: request}
	switch request.Signal {
	case Logs:
		return r.walkLogs(visit)
	case Metrics:
		return r.walkMetrics(visit)
	}
	return r.walkSpans(visit)
}

func (r *Record) enterResource(resource pcommon.Resource, schemaURL string) {
	r.Resource, r.ResourceSchemaURL, r.Changed = resource, schemaURL, min(r.Changed, ResourceLevel)
}

func (r *Record) enterScope(scope pcommon.InstrumentationScope, schemaURL string) {
	r.Scope, r.ScopeSchemaURL, r.Changed = scope, schemaURL, min(r.Changed, ScopeLevel)
}

func (r *Record) walkLogs(visit func() bool) bool {
	for _, r.ResourceLogs = range r.Logs.ResourceLogs().All() {
		r.enterResource(r.ResourceLogs.Resource(), r.ResourceLogs.SchemaUrl())
		for _, r.ScopeLogs = range r.ResourceLogs.ScopeLogs().All() {
			r.enterScope(r.ScopeLogs.Scope(), r.ScopeLogs.SchemaUrl())
			for _, r.Log = range r.ScopeLogs.LogRecords().All() {
				if r.Attributes, r.Timestamp = r.Log.Attributes(), r.Log.Timestamp(); !visit() {
					return false
				}
			}
		}
	}
	return true
}

func (r *Record) walkSpans(visit func() bool) bool {
	for _, r.ResourceSpans = range r.Traces.ResourceSpans().All() {
		r.enterResource(r.ResourceSpans.Resource(), r.ResourceSpans.SchemaUrl())
		for _, r.ScopeSpans = range r.ResourceSpans.ScopeSpans().All() {
			r.enterScope(r.ScopeSpans.Scope(), r.ScopeSpans.SchemaUrl())
			for _, r.Span = range r.ScopeSpans.Spans().All() {
				if r.Attributes, r.Timestamp = r.Span.Attributes(), r.Span.StartTimestamp(); !visit() {
					return false
				}
			}
		}
	}
	return true
}

func (r *Record) walkMetrics(visit func() bool) bool {
	for _, r.ResourceMetrics = range r.Metrics.ResourceMetrics().All() {
		r.enterResource(r.ResourceMetrics.Resource(), r.ResourceMetrics.SchemaUrl())
		for _, r.ScopeMetrics = range r.ResourceMetrics.ScopeMetrics().All() {
			r.enterScope(r.ScopeMetrics.Scope(), r.ScopeMetrics.SchemaUrl())
			for _, r.Metric = range r.ScopeMetrics.Metrics().All() {
				if r.Instrument, r.Changed = r.Metric.Type(), min(r.Changed, MetricLevel); !r.walkMetric(visit) {
					return false
				}
			}
		}
	}
	return true
}

func (r *Record) walkMetric(visit func() bool) bool {
	switch r.Instrument {
	case pmetric.MetricTypeGauge:
		return walkPoints(r, &r.Number, r.Metric.Gauge().DataPoints(), visit)
	case pmetric.MetricTypeSum:
		return walkPoints(r, &r.Number, r.Metric.Sum().DataPoints(), visit)
	case pmetric.MetricTypeHistogram:
		return walkPoints(r, &r.Histogram, r.Metric.Histogram().DataPoints(), visit)
	case pmetric.MetricTypeExponentialHistogram:
		return walkPoints(r, &r.Exponential, r.Metric.ExponentialHistogram().DataPoints(), visit)
	case pmetric.MetricTypeSummary:
		return walkPoints(r, &r.Summary, r.Metric.Summary().DataPoints(), visit)
	}
	return true
}

type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	StartTimestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

func walkPoints[P point, S interface {
	Len() int
	At(int) P
}](r *Record, current *P, points S, visit func() bool) bool {
	for i := range points.Len() {
		p := points.At(i)
		*current, r.Attributes, r.Timestamp, r.Start, r.PointFlags = p, p.Attributes(), p.Timestamp(), p.StartTimestamp(), p.Flags()
		if !visit() {
			return false
		}
	}
	return true
}
