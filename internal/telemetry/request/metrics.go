package request

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	otlp "go.opentelemetry.io/proto/otlp/metrics/v1"
)

var metrics = description{
	name:       "metrics",
	definition: new(otlp.MetricsData).ProtoReflect().Descriptor(),

	create:  func(r *Request) { r.Metrics = pmetric.NewMetrics() },
	payload: func(r *Request) any { return &r.Metrics },
	records: func(r *Request) int { return r.Metrics.DataPointCount() },
	size:    func(r *Request) int { return new(pmetric.ProtoMarshaler).MetricsSize(r.Metrics) },
	toProto: func(r *Request) ([]byte, error) { return new(pmetric.ProtoMarshaler).MarshalMetrics(r.Metrics) },
	toJSON:  func(r *Request) ([]byte, error) { return new(pmetric.JSONMarshaler).MarshalMetrics(r.Metrics) },
	fromProto: func(b []byte) (*Request, error) {
		return ofMetrics(new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(b))
	},
	fromJSON: func(b []byte) (*Request, error) { return ofMetrics(new(pmetric.JSONUnmarshaler).UnmarshalMetrics(b)) },
	walk:     walkMetrics,

	appendResource: func(r *Record, schemaURL string) {
		r.ResourceMetrics = r.Metrics.ResourceMetrics().AppendEmpty()
		r.ResourceMetrics.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceMetrics.Resource()
	},
	appendScope: func(r *Record, schemaURL string) {
		r.ScopeMetrics = r.ResourceMetrics.ScopeMetrics().AppendEmpty()
		r.ScopeMetrics.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeMetrics.Scope()
	},
	appendRecord: appendPoint,

	copyRecord: copyPoint,
	recordSize: pointSize,
	dropped:    func(*Record) Dropped { return Dropped{} },
	ownValues: func(r *Record, holds func(pcommon.Value) bool) bool {
		exemplars, has := r.Exemplars()
		return (r.Changed > MetricLevel || allIn(r.Metric.Metadata(), holds)) &&
			(!has || allWithin(exemplars, pmetric.Exemplar.FilteredAttributes, holds))
	},
}

func ofMetrics(payload pmetric.Metrics, err error) (*Request, error) {
	return &Request{Signal: Metrics, Metrics: payload}, err
}

func walkMetrics(r *Record, visit func() bool) bool {
	for _, r.ResourceMetrics = range r.Metrics.ResourceMetrics().All() {
		r.enterResource(r.ResourceMetrics.Resource(), r.ResourceMetrics.SchemaUrl())
		for _, r.ScopeMetrics = range r.ResourceMetrics.ScopeMetrics().All() {
			r.enterScope(r.ScopeMetrics.Scope(), r.ScopeMetrics.SchemaUrl())
			for _, r.Metric = range r.ScopeMetrics.Metrics().All() {
				r.Instrument = r.Metric.Type()
				r.Changed = min(r.Changed, MetricLevel)
				if !r.walkMetric(visit) {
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

func walkPoints[P point, S List[P]](r *Record, current *P, points S, visit func() bool) bool {
	for i := range points.Len() {
		p := points.At(i)
		*current = p
		r.Attributes, r.PointFlags = p.Attributes(), p.Flags()
		r.Start, r.Timestamp = p.StartTimestamp(), p.Timestamp()
		if !visit() {
			return false
		}
	}
	return true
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

func appendPoint(r *Record) {
	switch r.Instrument {
	case pmetric.MetricTypeGauge:
		r.Number = r.Metric.Gauge().DataPoints().AppendEmpty()
	case pmetric.MetricTypeSum:
		r.Number = r.Metric.Sum().DataPoints().AppendEmpty()
	case pmetric.MetricTypeHistogram:
		r.Histogram = r.Metric.Histogram().DataPoints().AppendEmpty()
	case pmetric.MetricTypeExponentialHistogram:
		r.Exponential = r.Metric.ExponentialHistogram().DataPoints().AppendEmpty()
	case pmetric.MetricTypeSummary:
		r.Summary = r.Metric.Summary().DataPoints().AppendEmpty()
	}
	r.Attributes = r.Point().(point).Attributes()
}

func copyPoint(from, to *Record) {
	switch to.Instrument {
	case pmetric.MetricTypeHistogram:
		from.Histogram.CopyTo(to.Histogram)
	case pmetric.MetricTypeExponentialHistogram:
		from.Exponential.CopyTo(to.Exponential)
	case pmetric.MetricTypeSummary:
		from.Summary.CopyTo(to.Summary)
	default:
		from.Number.CopyTo(to.Number)
	}
}

func pointSize(r *Record) int {
	var sizer pmetric.ProtoMarshaler
	switch r.Instrument {
	case pmetric.MetricTypeHistogram:
		return sizer.HistogramDataPointSize(r.Histogram)
	case pmetric.MetricTypeExponentialHistogram:
		return sizer.ExponentialHistogramDataPointSize(r.Exponential)
	case pmetric.MetricTypeSummary:
		return sizer.SummaryDataPointSize(r.Summary)
	}
	return sizer.NumberDataPointSize(r.Number)
}
