package prometheus

import (
	"cmp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

func (s *series) addPresence(time int64) {
	if _, isKnown := s.present[time]; isKnown {
		return
	}
	if s.present == nil {
		s.present = map[int64]struct{}{}
	}
	s.present[time], s.points = struct{}{}, append(s.points, point{time: time, number: 1})
}

// addIdlePresence keeps a target_info for as long as a delta's series goes on.
func (s *series) addIdlePresence(delta int64) {
	const every = senderReach - usualInterval
	first := (delta/every + 1) * every
	if s.idleFrom != first {
		for t := first; t <= first+idleReach; t += every {
			s.addPresence(t)
		}
	}
	s.idleFrom = first
}

// keepTargetsApart lets only one of some rivals be present at a time: that of the resource which was seen last.
// A process may restart under its instance id with other attributes, and a join would then fail.
func keepTargetsApart(rivals []series) {
	if len(rivals) < 2 {
		return
	}
	type sighting struct {
		time int64
		of   *series
	}
	var sightings []sighting
	for i := range rivals {
		for _, p := range rivals[i].points {
			sightings = append(sightings, sighting{p.time, &rivals[i]})
		}
		rivals[i].points = rivals[i].points[:0]
	}
	slices.SortFunc(sightings, func(a, b sighting) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return labels.Compare(a.of.labels, b.of.labels)
	})
	sightings = slices.CompactFunc(sightings, func(a, b sighting) bool { return a.time == b.time })
	for i, seen := range sightings {
		if i > 0 && sightings[i-1].of != seen.of {
			ended := sightings[i-1].of
			ended.points = append(ended.points, point{time: seen.time, number: stale})
		}
		seen.of.points = append(seen.of.points, point{time: seen.time, number: 1})
	}
}
