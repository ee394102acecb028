package samples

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

// DeltaView is how the engine is shown a series of deltas.
type DeltaView int

const (
	// AsTotals is the sum of all the deltas that the table has, up to each time.
	AsTotals DeltaView = iota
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

// DeltaViewFor picks the cheapest view that gives a selector's consumer the right answer.
func DeltaViewFor(hints *storage.SelectHints) DeltaView {
	switch {
	case hints.Range > 0 && slices.Contains(countsIncrements, hints.Func): // A subquery has no Range, and no starts.
		return asIncrements
	case slices.Contains(ignoresConstant, hints.Func):
		return asChanges
	}
	return AsTotals
}

// Extent is the times of which the engine is shown samples. The lake has all deltas up to the horizon.
type Extent struct {
	Interval
	Horizon int64
}

// Lead and Trail are how far around an extent any series's points are needed, but for the past of deltas.
const (
	Lead  = max(turnsLead, deltaLead)
	Trail = max(turnsTrail, deltaTrail)
)

// Around returns the time of which a series's points are needed, but for the past of deltas.
func (e Extent) Around(isDelta bool) Interval {
	if isDelta {
		return e.Widened(deltaLead, deltaTrail)
	}
	return e.Widened(turnsLead, turnsTrail)
}

// AddDelta keeps only the nearest on each side of the deltas outside an extent.
// The ones before that only add to the total with which the series begins.
func (s *Series) AddDelta(d Point, shown Extent) {
	switch {
	case d.Time < shown.First:
		var further *Point
		if s.before, further = nearer(s.before, d, 1); further != nil {
			s.AddEarlier(*further)
		}
	case d.Time > shown.Last:
		s.after, _ = nearer(s.after, d, -1)
	default:
		s.Deltas = append(s.Deltas, d)
	}
}

// nearer returns first the later of two deltas, or with a direction of -1 the earlier. It joins those of one time.
func nearer(kept *Point, d Point, direction int) (near, far *Point) {
	if kept == nil {
		return &d, nil
	}
	switch direction * cmp.Compare(d.Time, kept.Time) {
	case 1:
		return &d, kept
	case -1:
		return kept, &d
	}
	return &joinedByTime([]Point{*kept, d})[0], nil
}

func (s *Series) hasDeltas() bool { return len(s.Deltas) > 0 || s.before != nil || s.after != nil }

// showDeltas turns the series's deltas into points.
func (s *Series) showDeltas(view DeltaView, shown Extent) {
	for _, outside := range []*Point{s.before, s.after} {
		if outside != nil {
			s.Deltas = append(s.Deltas, *outside)
		}
	}
	points := withIdleTimes(joinedByTime(s.Deltas), shown)
	if view != asIncrements {
		points = addedUp(points, s.earlier)
	}
	for _, p := range points {
		p.Start = -p.Start // See rates.go.
		s.Points = append(s.Points, p)
	}
}

// joinedByTime sorts deltas, and adds up those of one millisecond.
func joinedByTime(deltas []Point) []Point {
	sortPoints(deltas)
	joined := deltas[:0]
	for _, d := range deltas {
		if last := len(joined) - 1; last >= 0 && joined[last].Time == d.Time {
			joined[last] = joined[last].plus(d)
		} else {
			joined = append(joined, d)
		}
	}
	return joined
}

// withIdleTimes adds the zeros of an extent, and the last one of each silence. Each of its points has a start.
func withIdleTimes(deltas []Point, shown Extent) (all []Point) {
	for i, d := range deltas {
		interval := min(d.Time-d.Start, longestInterval)
		if d.Start <= 0 || interval <= 0 {
			interval = usualInterval
		}
		d.Start = d.Time - interval
		all = append(all, d)
		silentUntil := min(shown.Horizon, d.Time+idleReach)
		if i+1 < len(deltas) {
			silentUntil = min(silentUntil, deltas[i+1].Time-1)
		}
		// An export counts as left out once it is half a step late.
		step := min(max(interval, shortestStep), usualInterval)
		for t := d.Time + max(interval, step); t+step/2 <= silentUntil; t += step {
			isShown, isLast := shown.First <= t && t-step <= shown.Last, t+step+step/2 > silentUntil
			if !d.hasNoValue() && (isShown || isLast) {
				all = append(all, d.zero(t-step, t))
			}
		}
	}
	return all
}

// addedUp turns deltas into running totals. Where the series begins or comes back, it also gives the total before.
// A point with no value is passed on but not added, since it would spoil every later total.
func addedUp(deltas []Point, earlier *Point) (totals []Point) {
	var total Point
	if earlier != nil {
		total = *earlier
	}
	for _, d := range deltas {
		if d.hasNoValue() {
			totals = append(totals, Point{Time: d.Time, Number: d.Number, Histogram: d.Histogram})
			continue
		}
		if len(totals) == 0 || d.Start > totals[len(totals)-1].Time+usualInterval {
			totals = append(totals, d.zero(0, d.Start).plus(total))
		}
		d.Start = 0
		total = d.plus(total)
		totals = append(totals, total)
	}
	return totals
}
