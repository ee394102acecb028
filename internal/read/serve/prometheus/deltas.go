package prometheus

import (
	"cmp"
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
	// These are how far around a period its deltas are needed.
	deltaLead, deltaTrail = idleReach + 2*longestInterval, longestInterval
)

// deltaView is how the engine is shown a series of deltas.
type deltaView int

const (
	// asTotals is the sum of all the deltas that the table has, up to each time.
	asTotals deltaView = iota
	// asChanges is that sum less some constant, which spares reading the series's past.
	asChanges
	// asIncrements is the deltas themselves. The functions of rates.go add them up.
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

// extent is the times of which the engine is shown samples, both included. The lake has all deltas up to the horizon.
type extent struct{ start, end, horizon int64 }

// addDelta keeps only the nearest on each side of the deltas outside an extent.
// The ones before that only add to the total with which the series begins.
func (s *series) addDelta(d point, within extent) {
	switch {
	case d.time < within.start:
		var further *point
		if s.before, further = nearer(s.before, d, 1); further != nil {
			s.addEarlier(*further)
		}
	case d.time > within.end:
		s.after, _ = nearer(s.after, d, -1)
	default:
		s.deltas = append(s.deltas, d)
	}
}

// nearer returns first the later of two deltas, or with a direction of -1 the earlier. It joins those of one time.
func nearer(kept *point, d point, direction int) (near, far *point) {
	if kept == nil {
		return &d, nil
	}
	switch direction * cmp.Compare(d.time, kept.time) {
	case 1:
		return &d, kept
	case -1:
		return kept, &d
	}
	return &joinedByTime([]point{*kept, d})[0], nil
}

func (s *series) hasDeltas() bool { return len(s.deltas) > 0 || s.before != nil || s.after != nil }

// showDeltas turns the series's deltas into points.
func (s *series) showDeltas(view deltaView, within extent) {
	for _, outside := range []*point{s.before, s.after} {
		if outside != nil {
			s.deltas = append(s.deltas, *outside)
		}
	}
	shown := withIdleTimes(joinedByTime(s.deltas), within)
	if view != asIncrements {
		shown = addedUp(shown, s.earlier)
	}
	for _, p := range shown {
		p.start = -p.start // See rates.go.
		s.points = append(s.points, p)
	}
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

// withIdleTimes adds the zeros of an extent, and the last one of each silence. Each of its points has a start.
func withIdleTimes(deltas []point, within extent) (all []point) {
	for i, d := range deltas {
		interval := min(d.time-d.start, longestInterval)
		if d.start <= 0 || interval <= 0 {
			interval = usualInterval
		}
		d.start = d.time - interval
		all = append(all, d)
		silentUntil := min(within.horizon, d.time+idleReach)
		if i+1 < len(deltas) {
			silentUntil = min(silentUntil, deltas[i+1].time-1)
		}
		// An export counts as left out once it is half a step late.
		step := min(max(interval, shortestStep), usualInterval)
		for t := d.time + max(interval, step); t+step/2 <= silentUntil; t += step {
			isShown, isLast := within.start <= t && t-step <= within.end, t+step+step/2 > silentUntil
			if !d.hasNoValue() && (isShown || isLast) {
				all = append(all, d.zero(t-step, t))
			}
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
