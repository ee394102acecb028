package samples

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
)

// Point is a sample of a series.
type Point struct {
	// Start and Time are Unix milliseconds. The start is zero if it is not known.
	Start, Time int64
	Number      float64
	Histogram   *histogram.FloatHistogram // nil for a number
}

// Stale is the value that ends a series.
var Stale = math.Float64frombits(value.StaleNaN)

// PointSize is the bytes that one takes.
const PointSize = 32

// amount is its number, or how many values its histogram has.
func (p Point) amount() float64 {
	if p.Histogram != nil {
		return p.Histogram.Count
	}
	return p.Number
}

// hasNoValue is true of a point that marks its series as stale, and of any other NaN.
func (p Point) hasNoValue() bool {
	return math.IsNaN(p.Number) || p.Histogram != nil && value.IsStaleNaN(p.Histogram.Sum)
}

// zero returns a point of its kind that counts nothing.
func (p Point) zero(start, time int64) Point {
	none := Point{Start: start, Time: time}
	if h := p.Histogram; h != nil {
		none.Histogram = &histogram.FloatHistogram{Schema: h.Schema, ZeroThreshold: h.ZeroThreshold}
	}
	return none
}

// plus returns the point with another's value added, unless that has none.
func (p Point) plus(other Point) Point {
	if other.hasNoValue() {
		return p
	}
	if p.hasNoValue() {
		p = other.zero(p.Start, p.Time)
	}
	p.Number += other.Number
	if p.Histogram != nil && other.Histogram != nil {
		p.Histogram, _, _, _ = p.Histogram.Copy().Add(other.Histogram) // Exponential histograms can always be added.
		p.Histogram.CounterResetHint = histogram.UnknownCounterReset
	}
	return p
}

// per returns the point's value for each second of a duration.
func (p Point) per(d time.Duration) Point {
	p.Number /= d.Seconds()
	if p.Histogram != nil {
		p.Histogram = p.Histogram.Copy().Div(d.Seconds())
	}
	return p
}

// sample returns the point as the result of a function, which is no counter.
func (p Point) sample() promql.Sample {
	if p.Histogram == nil {
		return promql.Sample{F: p.Number}
	}
	h := p.Histogram.Copy()
	h.CounterResetHint = histogram.GaugeType
	return promql.Sample{H: h.Compact(0)}
}

// sortPoints puts the greatest first among those of one time and start. No order depends on that of the files.
func sortPoints(points []Point) {
	slices.SortFunc(points, func(a, b Point) int {
		if a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.amount(), a.amount()),
			cmp.Compare(math.Float64bits(b.Number), math.Float64bits(a.Number)))
	})
}
