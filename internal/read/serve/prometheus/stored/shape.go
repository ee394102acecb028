package stored

import (
	"context"
	"slices"
	"unique"

	"github.com/prometheus/prometheus/model/labels"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// shape is what Prometheus makes of the points of one series id: a series for each of their numbers.
// All queries share it, so it never changes.
type shape struct {
	instrument pmetric.MetricType
	isDelta    bool
	// mayFall says that its running totals are no counter's.
	mayFall bool
	// hasSum says that a point's numbers begin with one. Its count follows, and then its buckets or quantiles.
	hasSum bool
	// labels has those of each number's series. They are empty for a bucket that another stands for.
	labels []labels.Labels
	// target has those of the resource's target_info, which are empty if it has none.
	target unique.Handle[labels.Labels]
	// refusal is why Prometheus would leave its points out, or nil.
	refusal error
}

func (s *shape) size() int {
	const perShape, perLabels = 240, 24
	size := perShape
	for _, set := range s.labels {
		size += perLabels + int(set.ByteSize())
	}
	return size
}

// learnShape translates the one point of a request.
func (t translator) learnShape(ctx context.Context, r *request.Request) *shape {
	var at request.Record
	at.Walk(r, func() bool { return false })
	standardise(&at)
	temporality, _ := at.Temporality()
	s := &shape{
		instrument: at.Instrument, isDelta: temporality == pmetric.AggregationTemporalityDelta,
		mayFall: at.Instrument == pmetric.MetricTypeSum && !at.Metric.Sum().IsMonotonic(),
		hasSum:  at.Instrument != pmetric.MetricTypeHistogram || at.Histogram.HasSum(),
	}
	var target labels.Labels
	// The shape outlasts the query, so it must not be cut short with it.
	s.refusal = t.translate(context.WithoutCancel(ctx), r, func(made sample) {
		if made.isTargetInfo() {
			target = made.labels
			return
		}
		// A bound may be given twice, or be +Inf like the last one. Of such buckets, the last counts all.
		if twin := slices.Index(s.labels, made.labels); twin >= 0 {
			s.labels[twin] = labels.EmptyLabels()
		}
		s.labels = append(s.labels, made.labels)
	})
	s.target = unique.Make(target)
	return s
}

// standardise removes from a point whatever the translator might refuse in that point alone.
// The other points of its series must not be lost with it.
func standardise(at *request.Record) {
	if exemplars, hasThem := at.Exemplars(); hasThem {
		exemplars.RemoveIf(func(pmetric.Exemplar) bool { return true })
	}
	if at.Instrument == pmetric.MetricTypeExponentialHistogram {
		at.Exponential.SetScale(0)
	}
}
