package prometheus

import (
	"cmp"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
)

// series collects samples in any order. Each method that adds some returns the bytes of memory that they take.
type series struct {
	promql.Series
	// deltas wait until all are known, and can be added up in order of time.
	deltas promql.Series
	// intervals are the times that the deltas cover.
	intervals []interval
	// present has the times of a target_info. All the points of one scrape give the same.
	present   map[int64]struct{}
	exemplars []exemplar.Exemplar
}

const (
	floatSize   = 20 // A slice has room to grow.
	presentSize = 48
)

func (s *series) samples(isDelta bool) *promql.Series {
	if isDelta {
		return &s.deltas
	}
	return &s.Series
}

func (s *series) addFloat(time int64, number float64, isDelta bool) int {
	to := s.samples(isDelta)
	to.Floats = append(to.Floats, promql.FPoint{T: time, F: number})
	return floatSize
}

func (s *series) addHistogram(time int64, h *histogram.FloatHistogram, isDelta bool) int {
	to := s.samples(isDelta)
	h.CounterResetHint = histogram.UnknownCounterReset
	to.Histograms = append(to.Histograms, promql.HPoint{T: time, H: h})
	return floatSize + h.Size()
}

func (s *series) addPresence(time int64) int {
	if _, isKnown := s.present[time]; isKnown {
		return 0
	}
	if s.present == nil {
		s.present = map[int64]struct{}{}
	}
	s.present[time] = struct{}{}
	return presentSize + s.addFloat(time, 1, false)
}

func (s *series) addExemplars(exemplars []exemplar.Exemplar) int {
	const exemplarSize = 256
	s.exemplars = append(s.exemplars, exemplars...)
	return exemplarSize * len(exemplars)
}

// finish sorts what was added, and keeps what lies between two times. It reports whether anything is left.
func (s *series) finish(start, end int64) bool {
	isOutside := func(time int64) bool { return time < start || time > end }
	s.Floats = append(s.Floats, addUpFloats(sortedFloats(s.deltas.Floats))...)
	s.Floats = slices.DeleteFunc(sortedFloats(s.Floats), func(p promql.FPoint) bool { return isOutside(p.T) })
	s.Floats = slices.CompactFunc(s.Floats, func(a, b promql.FPoint) bool { return a.T == b.T })

	s.Histograms = append(s.Histograms, addUpHistograms(sortedHistograms(s.deltas.Histograms))...)
	s.Histograms = sortedHistograms(s.Histograms)
	s.Histograms = slices.DeleteFunc(s.Histograms, func(p promql.HPoint) bool { return isOutside(p.T) })
	s.Histograms = slices.CompactFunc(s.Histograms, func(a, b promql.HPoint) bool { return a.T == b.T })

	s.exemplars = slices.DeleteFunc(s.exemplars, func(e exemplar.Exemplar) bool { return isOutside(e.Ts) })
	slices.SortFunc(s.exemplars, compareExemplars)
	s.exemplars = slices.CompactFunc(s.exemplars, exemplar.Exemplar.Equals) // Later points may repeat one.
	s.deltas, s.present = promql.Series{}, nil
	return len(s.Floats)+len(s.Histograms)+len(s.exemplars) > 0
}

// sortedFloats puts the greatest first among those of one time, since only the first is kept.
// Which that is must not depend on the order of the files.
func sortedFloats(points []promql.FPoint) []promql.FPoint {
	slices.SortFunc(points, func(a, b promql.FPoint) int {
		if a.T != b.T {
			return cmp.Compare(a.T, b.T)
		}
		return cmp.Or(cmp.Compare(b.F, a.F), cmp.Compare(math.Float64bits(b.F), math.Float64bits(a.F)))
	})
	return points
}

func sortedHistograms(points []promql.HPoint) []promql.HPoint {
	slices.SortFunc(points, func(a, b promql.HPoint) int {
		return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(b.H.Count, a.H.Count), cmp.Compare(b.H.Sum, a.H.Sum))
	})
	return points
}

func compareExemplars(a, b exemplar.Exemplar) int {
	return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Value, b.Value), labels.Compare(a.Labels, b.Labels))
}
