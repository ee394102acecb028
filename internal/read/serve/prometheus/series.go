package prometheus

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// series collects points in any order, and then makes of them the samples that the engine sees.
type series struct {
	labels labels.Labels
	points []point
	// mayFall says that its running totals are no counter's.
	mayFall bool
	// deltas wait until all are known. Before and after are the nearest ones outside the selection's extent,
	// and earlier is the sum of those further back. Each of the three may be nil.
	deltas                 []point
	before, after, earlier *point
	// present has the times of a target_info. All the points of one scrape give the same.
	present  map[int64]struct{}
	idleFrom int64 // where addIdlePresence last began

	// shown are the samples, in order. They are a part of points.
	shown []point
}

func (s *series) addEarlier(p point) {
	if s.earlier == nil {
		s.earlier = &p
	} else {
		*s.earlier = s.earlier.plus(p)
	}
}

// show makes the samples.
func (s *series) show(view deltaView, shown extent) {
	if s.hasDeltas() || !s.isPlain() {
		s.showSenders(view)
		s.showDeltas(view, shown)
		sortPoints(s.points)
		s.points = slices.CompactFunc(s.points, func(a, b point) bool { return a.time == b.time })
	} else {
		for i := range s.points { // Starts only tell senders apart.
			s.points[i].start = 0
		}
	}
	s.shown = within(s.points, interval{shown.start, shown.end}, func(p point) int64 { return p.time })
}

// isPlain reports whether the points are in order, and from one sender at a time, as nearly all are.
func (s *series) isPlain() bool {
	for i := 1; i < len(s.points); i++ {
		if s.points[i].time <= s.points[i-1].time || s.points[i].overlaps(s.points[i-1]) {
			return false
		}
	}
	return true
}
