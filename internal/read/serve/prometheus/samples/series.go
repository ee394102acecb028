// Package samples turns the points of a series into the samples that Prometheus's engine expects. It reads nothing.
//
// The engine takes a series for the running total of one sender. So the senders that share a series are told apart
// (senders.go), deltas are added up (deltas.go), and the functions for rates know of both (rates.go).
package samples

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// Series collects points in any order, and then makes of them the samples that the engine sees.
type Series struct {
	Labels labels.Labels
	Points []Point
	// MayFall says that its running totals are no counter's.
	MayFall bool
	// Deltas wait until all are known. Before and after are the nearest ones outside the shown Extent,
	// and earlier is the sum of those further back. Each of the three may be nil.
	Deltas                 []Point
	before, after, earlier *Point
	// present has the times of a target_info. All the points of one scrape give the same.
	present  map[int64]struct{}
	idleFrom int64 // where AddIdlePresence last began

	// Shown are the samples, in order. They are a part of Points.
	Shown []Point
}

// AddEarlier takes a delta that counts only towards the total with which the series begins.
func (s *Series) AddEarlier(p Point) {
	if s.earlier == nil {
		s.earlier = &p
	} else {
		*s.earlier = s.earlier.plus(p)
	}
}

// Show makes the samples.
func (s *Series) Show(view DeltaView, shown Extent) {
	if s.hasDeltas() || !s.isPlain() {
		s.showSenders(view)
		s.showDeltas(view, shown)
		sortPoints(s.Points)
		s.Points = slices.CompactFunc(s.Points, func(a, b Point) bool { return a.Time == b.Time })
	} else {
		for i := range s.Points { // Starts only tell senders apart.
			s.Points[i].Start = 0
		}
	}
	s.Shown = Within(s.Points, shown.Interval, func(p Point) int64 { return p.Time })
}

// isPlain reports whether the points are in order, and from one sender at a time, as nearly all are.
func (s *Series) isPlain() bool {
	for i := 1; i < len(s.Points); i++ {
		if s.Points[i].Time <= s.Points[i-1].Time || s.Points[i].overlaps(s.Points[i-1]) {
			return false
		}
	}
	return true
}
