package prometheus

import (
	"slices"

	"github.com/prometheus/prometheus/storage"
)

// An expression must have one value at one time, whatever range was asked for. So each sample that this file
// makes depends only on the deltas of the deltaLead before it and the few minutes after, or on all earlier ones.
//
// A sender of deltas says nothing while nothing happens, where a cumulative one would repeat its total.
// The engine needs those repeats, so each export that was left out becomes a delta of zero.
// These constants are in milliseconds.
const (
	// idleReach is how long after a real delta that goes on. Then the series ends.
	idleReach = 30 * 60_000
	// A delta counts as covering at most longestInterval, and usualInterval if it gives no start.
	usualInterval, longestInterval = 60_000, 5 * 60_000
	// shortestStep bounds the number of zeros.
	shortestStep = 10_000
	deltaLead    = idleReach + 2*longestInterval
)

// deltaView is how the engine is shown a series of deltas.
type deltaView int

const (
	// asTotals is the sum of all the deltas that the table has, up to each time.
	asTotals deltaView = iota
	// asChanges is that sum less some constant, which spares reading the series's past.
	asChanges
	// asIncrements is the deltas themselves. Their starts tell the engine that each one counts from zero.
	asIncrements
)

var (
	countsIncrements = []string{"rate", "increase", "irate"}
	ignoresConstant  = []string{
		"absent", "absent_over_time", "present_over_time", "count_over_time", "count", "group", "timestamp",
		"changes", "resets", "delta", "idelta", "deriv",
	}
)

// deltaViewFor picks the cheapest view that gives a selector's consumer the right answer.
func deltaViewFor(hints *storage.SelectHints) deltaView {
	switch {
	case hints.Range > 0 && slices.Contains(countsIncrements, hints.Func): // A subquery has no Range, and no starts.
		return asIncrements
	case slices.Contains(ignoresConstant, hints.Func):
		return asChanges
	}
	return asTotals
}

// showDeltas turns the series's deltas into points. The lake has all the deltas up to a horizon.
// It returns the bytes of memory that it has added.
func (s *series) showDeltas(view deltaView, horizon int64) (size int) {
	for _, d := range s.deltas {
		size -= d.size()
	}
	shown := withIdleTimes(joinedByTime(s.deltas), horizon)
	if view != asIncrements {
		shown = addedUp(shown, s.earlier)
	}
	for _, p := range shown {
		size += s.add(p, false)
	}
	return size
}

// joinedByTime sorts deltas, and adds up those of one millisecond.
func joinedByTime(deltas []point) []point {
	sortPoints(deltas)
	joined := deltas[:0]
	for _, d := range deltas {
		if last := len(joined) - 1; last >= 0 && joined[last].time == d.time {
			joined[last] = joined[last].plus(d)
		} else {
			joined = append(joined, d)
		}
	}
	return joined
}

// withIdleTimes adds the zeros. Each of its points has a start, which is not before the time of the one before.
func withIdleTimes(deltas []point, horizon int64) (all []point) {
	for i, d := range deltas {
		interval := min(d.time-d.start, longestInterval)
		if d.start <= 0 || interval <= 0 {
			interval = usualInterval
		}
		d.start = d.time - interval
		if len(all) > 0 {
			d.start = max(d.start, all[len(all)-1].time)
		}
		all = append(all, d)
		silentUntil := min(horizon, d.time+idleReach)
		if i+1 < len(deltas) {
			silentUntil = min(silentUntil, deltas[i+1].time-1)
		}
		// An export counts as left out once it is half a step late.
		step := min(max(interval, shortestStep), usualInterval)
		for t := d.time + max(interval, step); t+step/2 <= silentUntil && !d.hasNoValue(); t += step {
			all = append(all, d.zero(all[len(all)-1].time, t))
		}
	}
	return all
}

// addedUp turns deltas into running totals. Where the series begins or comes back, it also gives the total before.
// A point with no value is passed on but not added, since it would spoil every later total.
func addedUp(deltas []point, earlier *point) (totals []point) {
	var total point
	if earlier != nil {
		total = *earlier
	}
	for _, d := range deltas {
		if d.hasNoValue() {
			totals = append(totals, point{time: d.time, number: d.number, histogram: d.histogram})
			continue
		}
		if len(totals) == 0 || d.start > totals[len(totals)-1].time+usualInterval {
			totals = append(totals, d.zero(0, d.start).plus(total))
		}
		d.start = 0
		total = d.plus(total)
		totals = append(totals, total)
	}
	return totals
}
