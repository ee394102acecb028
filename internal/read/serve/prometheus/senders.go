package prometheus

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// Replicas can have the very same resource, as they do when an SDK is given only a service's name. Their running
// totals would read as one counter that is forever reset. But each gives the time at which it began to count.
// So their series is their sum: of their latest totals here, and of their rates in rates.go.

// lookbackDelta is how old a sample may be and still count as a series's present value.
const lookbackDelta = 5 * time.Minute

// These are in milliseconds.
const (
	// senderReach is how long a sender's total counts after its last point.
	senderReach = int64(lookbackDelta / time.Millisecond)
	// turnReach is how soon a sender must come back to show that it counts beside another, and how long that holds.
	turnReach = 150_000
	// The points are needed this far around a period, in case their starts overlap.
	turnsLead, turnsTrail = senderReach + 3*turnReach, 2 * turnReach
)

// overlaps reports whether a point has another start than an earlier one, and so is no restart of its sender.
func (p point) overlaps(earlier point) bool {
	return p.start != earlier.start && p.start > 0 && earlier.start > 0 && p.start < earlier.time
}

// sortTotals also drops the points that were sent twice. It reports whether any overlaps the one before.
func (s *series) sortTotals() (haveOverlaps bool) {
	sortPoints(s.points)
	s.points = slices.CompactFunc(s.points, func(a, b point) bool { return a.time == b.time && a.start == b.start })
	for i := 1; i < len(s.points) && !haveOverlaps; i++ {
		haveOverlaps = s.points[i].overlaps(s.points[i-1])
	}
	return haveOverlaps
}

// turns returns the times at which a sender came back after another one.
// Starts that lie very close may be one time that was worked out anew or rounded, unless a counter falls between them.
func (s *series) turns() (times []int64) {
	const jitter, second = 250, 1000
	lastSeen := map[int64]int{} // by start
	falls := func(i int) bool { return !s.mayFall && s.points[i].amount() < s.points[i-1].amount() }
	for i, p := range s.points {
		seen, isBack := lastSeen[p.start]
		lastSeen[p.start] = i
		if !isBack || !p.overlaps(s.points[i-1]) || p.time-s.points[seen].time > turnReach {
			continue
		}
		apart := max(p.start-s.points[i-1].start, s.points[i-1].start-p.start)
		if apart > jitter && apart != second || falls(i) || falls(seen+1) {
			times = append(times, p.time)
		}
	}
	return times
}

// steadyStarts gives one start to a sender whose own drifts, as one that goes by its uptime does.
// Afterwards two points overlap only where senders take turns.
func (s *series) steadyStarts() {
	turns := s.turns()
	var sent point // the point before, with the start that it came with
	for i, p := range s.points {
		for len(turns) > 0 && turns[0] < p.time-turnReach {
			turns = turns[1:]
		}
		isAlone := len(turns) == 0 || turns[0] > p.time+turnReach
		if i > 0 && isAlone && (p.start == sent.start || p.overlaps(sent)) {
			s.points[i].start = s.points[i-1].start
		}
		sent = p
	}
}

// showSenders readies the series's running totals for the engine.
func (s *series) showSenders(view deltaView) {
	if s.sortTotals() {
		s.steadyStarts()
	}
	if view != asIncrements {
		s.addUpSenders()
		return
	}
	for i := 1; i < len(s.points); i++ { // The engine takes one sample for each millisecond.
		s.points[i].time = max(s.points[i].time, s.points[i-1].time+1)
	}
}

// addUpSenders replaces each point with the sum of the latest totals of the senders that count side by side.
func (s *series) addUpSenders() {
	var latest []point
	sums, canBeAdded := s.points[:0], !s.labels.Has(model.QuantileLabel)
	for _, p := range s.points {
		isBack := slices.ContainsFunc(latest, func(other point) bool { return other.start == p.start })
		latest = slices.DeleteFunc(latest, func(other point) bool {
			isAnother := other.start != p.start && (isBack || p.overlaps(other))
			return !canBeAdded || !isAnother || other.time <= p.time-senderReach
		})
		sum := p
		for _, other := range latest {
			sum = sum.plus(other)
		}
		if last := len(sums) - 1; last >= 0 && sums[last].time == p.time {
			sums = sums[:last]
		}
		sum.start = 0
		sums, latest = append(sums, sum), append(latest, p)
	}
	s.points = sums
}
