package prometheus

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
)

// point is a sample of a series.
type point struct {
	// start and time are Unix milliseconds. The start is zero if it is not known.
	start, time int64
	number      float64
	histogram   *histogram.FloatHistogram // nil for a number
}

// stale is the value that ends a series.
var stale = math.Float64frombits(value.StaleNaN)

const pointSize = 32

// amount is its number, or how many values its histogram has.
func (p point) amount() float64 {
	if p.histogram != nil {
		return p.histogram.Count
	}
	return p.number
}

// hasNoValue is true of a point that marks its series as stale, and of any other NaN.
func (p point) hasNoValue() bool {
	return math.IsNaN(p.number) || p.histogram != nil && value.IsStaleNaN(p.histogram.Sum)
}

// zero returns a point of its kind that counts nothing.
func (p point) zero(start, time int64) point {
	none := point{start: start, time: time}
	if h := p.histogram; h != nil {
		none.histogram = &histogram.FloatHistogram{Schema: h.Schema, ZeroThreshold: h.ZeroThreshold}
	}
	return none
}

// plus returns the point with another's value added, unless that has none.
func (p point) plus(other point) point {
	if other.hasNoValue() {
		return p
	}
	if p.hasNoValue() {
		p = other.zero(p.start, p.time)
	}
	p.number += other.number
	if p.histogram != nil && other.histogram != nil {
		p.histogram, _, _, _ = p.histogram.Copy().Add(other.histogram) // Exponential histograms can always be added.
		p.histogram.CounterResetHint = histogram.UnknownCounterReset
	}
	return p
}

// per returns the point's value for each second of a duration.
func (p point) per(d time.Duration) point {
	p.number /= d.Seconds()
	if p.histogram != nil {
		p.histogram = p.histogram.Copy().Div(d.Seconds())
	}
	return p
}

// sample returns the point as the result of a function, which is no counter.
func (p point) sample() promql.Sample {
	if p.histogram == nil {
		return promql.Sample{F: p.number}
	}
	h := p.histogram.Copy()
	h.CounterResetHint = histogram.GaugeType
	return promql.Sample{H: h.Compact(0)}
}

// sortPoints puts the greatest first among those of one time and start. No order depends on that of the files.
func sortPoints(points []point) {
	slices.SortFunc(points, func(a, b point) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.amount(), a.amount()),
			cmp.Compare(math.Float64bits(b.number), math.Float64bits(a.number)))
	})
}
