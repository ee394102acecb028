package samples

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// Replicas can have the very same resource, as they do when an SDK is given only a service's name. Their running
// totals would read as one counter that is forever reset. But each gives the time at which it began to count.
// So their series is their sum: of their latest totals here, and of their rates in rates.go.

// Lookback is how old a sample may be and still count as a series's present value.
const Lookback = 5 * time.Minute

// These are in milliseconds.
const (
	// senderReach is how long a sender's total counts after its last point.
	senderReach = int64(Lookback / time.Millisecond)
	// turnReach is how soon a sender must come back to show that it counts beside another, and how long that holds.
	turnReach = 150_000
	// The points are needed this far around a period, in case their starts overlap.
	turnsLead, turnsTrail = senderReach + 3*turnReach, 2 * turnReach
)

// overlaps reports whether a point has another start than an earlier one, and so is no restart of its sender.
func (p Point) overlaps(earlier Point) bool {
	return p.Start != earlier.Start && p.Start > 0 && earlier.Start > 0 && p.Start < earlier.Time
}

// sortTotals also drops the points that were sent twice. It reports whether any overlaps the one before.
func (s *Series) sortTotals() (haveOverlaps bool) {
	sortPoints(s.Points)
	s.Points = slices.CompactFunc(s.Points, func(a, b Point) bool { return a.Time == b.Time && a.Start == b.Start })
	for i := 1; i < len(s.Points) && !haveOverlaps; i++ {
		haveOverlaps = s.Points[i].overlaps(s.Points[i-1])
	}
	return haveOverlaps
}

// turns returns the times at which a sender came back after another one.
// Starts that lie very close may be one time that was worked out anew or rounded, unless a counter falls between them.
func (s *Series) turns() (times []int64) {
	const jitter, second = 250, 1000
	lastSeen := map[int64]int{} // by start
	falls := func(i int) bool { return !s.MayFall && s.Points[i].amount() < s.Points[i-1].amount() }
	for i, p := range s.Points {
		seen, isBack := lastSeen[p.Start]
		lastSeen[p.Start] = i
		if !isBack || !p.overlaps(s.Points[i-1]) || p.Time-s.Points[seen].Time > turnReach {
			continue
		}
		apart := max(p.Start-s.Points[i-1].Start, s.Points[i-1].Start-p.Start)
		if apart > jitter && apart != second || falls(i) || falls(seen+1) {
			times = append(times, p.Time)
		}
	}
	return times
}

// steadyStarts gives one start to a sender whose own drifts, as one that goes by its uptime does.
// Afterwards two points overlap only where senders take turns.
func (s *Series) steadyStarts() {
	turns := s.turns()
	var sent Point // the point before, with the start that it came with
	for i, p := range s.Points {
		for len(turns) > 0 && turns[0] < p.Time-turnReach {
			turns = turns[1:]
		}
		isAlone := len(turns) == 0 || turns[0] > p.Time+turnReach
		if i > 0 && isAlone && (p.Start == sent.Start || p.overlaps(sent)) {
			s.Points[i].Start = s.Points[i-1].Start
		}
		sent = p
	}
}

// showSenders readies the series's running totals for the engine.
func (s *Series) showSenders(view DeltaView) {
	if s.sortTotals() {
		s.steadyStarts()
	}
	if view != asIncrements {
		s.addUpSenders()
		return
	}
	for i := 1; i < len(s.Points); i++ { // The engine takes one sample for each millisecond.
		s.Points[i].Time = max(s.Points[i].Time, s.Points[i-1].Time+1)
	}
}

// addUpSenders replaces each point with the sum of the latest totals of the senders that count side by side.
func (s *Series) addUpSenders() {
	var latest []Point
	sums, canBeAdded := s.Points[:0], !s.Labels.Has(model.QuantileLabel)
	for _, p := range s.Points {
		isBack := slices.ContainsFunc(latest, func(other Point) bool { return other.Start == p.Start })
		latest = slices.DeleteFunc(latest, func(other Point) bool {
			isAnother := other.Start != p.Start && (isBack || p.overlaps(other))
			return !canBeAdded || !isAnother || other.Time <= p.Time-senderReach
		})
		sum := p
		for _, other := range latest {
			sum = sum.plus(other)
		}
		if last := len(sums) - 1; last >= 0 && sums[last].Time == p.Time {
			sums = sums[:last]
		}
		sum.Start = 0
		sums, latest = append(sums, sum), append(latest, p)
	}
	s.Points = sums
}
