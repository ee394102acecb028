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

// A sender of deltas says nothing while nothing happens, where a cumulative one would repeat its total.
// The engine needs those repeats: it finds no increase in a single sample, and extrapolates wildly from a few.
// So the idle times around the deltas are given deltas of zero. These constants are in milliseconds.
const (
	// idleReach is how far from a real delta that goes on. Sixty samples keep the engine's extrapolation small.
	idleReach = 30 * 60_000
	idleStep  = 30_000
	// jitter is how long after one delta's end the next may start, and still be its neighbour.
	jitter = 1000
	// usualInterval is assumed for a delta that gives no start.
	usualInterval = 60_000
)

// interval is the time that a delta covers, in Unix milliseconds.
type interval struct{ start, end int64 }

func (s *series) addInterval(start, end int64) int {
	if start <= 0 || start >= end {
		start = end - usualInterval
	}
	if last := len(s.intervals) - 1; last >= 0 && s.intervals[last].touches(start, end) {
		s.intervals[last].end = end
		return 0
	}
	s.intervals = append(s.intervals, interval{start, end})
	return floatSize
}

// touches reports whether a later interval goes on from this one.
func (i interval) touches(start, end int64) bool {
	return start >= i.start && start <= i.end+jitter && end >= i.end
}

// idleTimes returns moments around some intervals, and in none of them. None is after the horizon.
func idleTimes(intervals []interval, horizon int64) (times []int64) {
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	busyUntil := int64(math.MinInt64 / 2)
	for i, next := range intervals {
		for t := next.start; t > max(busyUntil+jitter, next.start-idleReach); t -= idleStep {
			times = append(times, t)
		}
		busyUntil = max(busyUntil, next.end)
		until := horizon
		if i+1 < len(intervals) {
			until = intervals[i+1].start - idleReach
		}
		for t := busyUntil + idleStep; t < min(until, busyUntil+idleReach); t += idleStep {
			times = append(times, t)
		}
	}
	return times
}

// addIdleDeltas fills the series between two times. It returns the bytes of memory that it takes.
// A delta that is still on its way to the lake must not be taken for none, so the last minutes are left alone.
func (s *series) addIdleDeltas(start, end int64) (size int) {
	horizon := min(end+1, time.Now().Add(-lookbackDelta).UnixMilli())
	hasFloats, histograms := len(s.deltas.Floats) > 0, s.deltas.Histograms
	for _, t := range idleTimes(s.intervals, horizon) {
		if t < start || t > end {
			continue
		}
		if hasFloats {
			size += s.addFloat(t, 0, true)
		}
		if len(histograms) > 0 {
			like := histograms[0].H
			size += like.Size() + s.addHistogram(t, &histogram.FloatHistogram{Schema: like.Schema}, true)
		}
	}
	return size
}

// addUpFloats turns sorted deltas into one running total for each time. A NaN, which may mark the series
// as stale, is passed on but not added, since it would spoil every later total.
func addUpFloats(deltas []promql.FPoint) []promql.FPoint {
	totals, total := deltas[:0], 0.0
	for _, p := range deltas {
		sharesTime := len(totals) > 0 && totals[len(totals)-1].T == p.T
		if !math.IsNaN(p.F) {
			total += p.F
			p.F = total
		}
		if !sharesTime {
			totals = append(totals, p)
		} else if !math.IsNaN(p.F) {
			totals[len(totals)-1] = p
		}
	}
	return totals
}

// addUpHistograms is addUpFloats for histograms. Of the totals of one time, finish keeps the greatest.
func addUpHistograms(deltas []promql.HPoint) []promql.HPoint {
	var total *histogram.FloatHistogram
	for _, p := range deltas {
		if value.IsStaleNaN(p.H.Sum) {
			continue
		}
		if total != nil {
			_, _, _, _ = p.H.Add(total) // Exponential histograms can always be added.
			p.H.CounterResetHint = histogram.UnknownCounterReset
		}
		total = p.H
	}
	return deltas
}
