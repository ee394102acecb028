package prometheus

import (
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
)

// Replicas can have the very same resource, as they do when an SDK is given only a service's name. Their running
// totals would read as one counter that is forever reset. But each gives the time at which it began to count,
// so while such senders take turns, each has a series of its own, with that time as a label.
const senderLabel = "otel_start_time"

const (
	// turnReach is, in milliseconds, how soon a sender must come back, and how far around that its points are parted.
	turnReach = 5 * 60_000
	// senderMargin is how far around a period the points are needed for that.
	senderMargin = 2 * turnReach
)

// areTwoSenders is false for starts that are missing, or that may be one time, worked out anew or rounded.
func areTwoSenders(a, b point) bool {
	const jitter, second = 5, 1000
	apart := max(a.start-b.start, b.start-a.start)
	return a.start > 0 && b.start > 0 && apart > jitter && apart != second
}

// turnsIn returns the times at which a sender came back after another one. A restart is no such case.
func turnsIn(sorted []point) (times []int64) {
	lastSeen := map[int64]int64{} // by start
	for i := 1; i < len(sorted); i++ {
		before, p := sorted[i-1], sorted[i]
		if before.start == p.start {
			continue
		}
		lastSeen[before.start] = before.time
		if seen, isBack := lastSeen[p.start]; isBack && p.time-seen <= turnReach && areTwoSenders(before, p) {
			times = append(times, p.time)
		}
	}
	return times
}

// partBySender moves the points around such turns into new series, which it returns. It forgets the points' starts,
// so that the engine treats a running total as Prometheus does by default.
func (s *series) partBySender() []*series {
	sortPoints(s.points)
	turns, bySender := turnsIn(s.points), map[int64]*series{}
	var kept []point
	var open []*series // the senders' series that have not been ended
	if len(turns) == 0 {
		kept = s.points[:0]
	}
	for _, p := range s.points {
		for len(turns) > 0 && turns[0] < p.time-turnReach {
			turns = turns[1:]
		}
		start, end := p.start, point{time: p.time, number: stale}
		p.start = 0
		// Where the points change series, the ones that they leave are ended, or a sum would count both.
		if len(turns) == 0 || turns[0] > p.time+turnReach {
			for _, other := range open {
				other.points = append(other.points, end)
			}
			kept, open = append(kept, p), nil
			continue
		}
		if len(open) == 0 && len(kept) > 0 {
			kept = append(kept, end)
		}
		if bySender[start] == nil {
			own := labels.NewBuilder(s.labels).Set(senderLabel, strconv.FormatInt(start, 10))
			bySender[start] = &series{labels: own.Labels()}
		}
		bySender[start].points = append(bySender[start].points, p)
		if !slices.Contains(open, bySender[start]) {
			open = append(open, bySender[start])
		}
	}
	s.points = kept
	return slices.Collect(maps.Values(bySender))
}
