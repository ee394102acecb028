package prometheus

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// Replicas can have the very same resource, as they do when an SDK is given only a service's name. Their running
// totals would read as one counter that is forever reset. But each gives the time at which it began to count.
// So their series is their sum: of their latest totals here, and of their rates in rates.go.

// senderReach is how long a sender's total counts after its last point, in milliseconds.
const senderReach = int64(lookbackDelta / time.Millisecond)

// countsBeside reports whether a point is of another sender than an earlier one, and that sender was already counting.
// Starts that lie this close may be one time that was worked out anew or rounded, unless a counter then falls.
func (p point) countsBeside(earlier point, mayFall bool) bool {
	const jitter, second = 5, 1000
	apart := max(p.start-earlier.start, earlier.start-p.start)
	if apart == 0 || p.start <= 0 || earlier.start <= 0 || p.start >= earlier.time {
		return false
	}
	return apart > jitter && apart != second || !mayFall && p.amount() < earlier.amount()
}

// sendersLead is how far before a period showSenders needs the points, in milliseconds.
func (view deltaView) sendersLead() int64 {
	if view == asIncrements {
		return 1000
	}
	return senderReach
}

// showSenders readies the series's running totals for the engine.
func (s *series) showSenders(view deltaView) {
	sortPoints(s.points)
	s.points = slices.CompactFunc(s.points, func(a, b point) bool { return a.time == b.time && a.start == b.start })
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
			isAnother := other.start != p.start && (isBack || p.countsBeside(other, s.mayFall))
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
