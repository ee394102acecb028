package samples

import (
	"cmp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// AddPresence notes a time at which the resource of a target_info has sent something.
func (s *Series) AddPresence(time int64) {
	if _, isKnown := s.present[time]; isKnown {
		return
	}
	if s.present == nil {
		s.present = map[int64]struct{}{}
	}
	s.present[time], s.Points = struct{}{}, append(s.Points, Point{Time: time, Number: 1})
}

// AddIdlePresence keeps a target_info for as long as a delta's series goes on.
func (s *Series) AddIdlePresence(delta int64) {
	const every = senderReach - usualInterval
	first := (delta/every + 1) * every
	if s.idleFrom != first {
		for t := first; t <= first+idleReach; t += every {
			s.AddPresence(t)
		}
	}
	s.idleFrom = first
}

// KeepTargetsApart lets only one of some rivals be present at a time: that of the resource which was seen last.
// A process may restart under its instance id with other attributes, and a join would then fail.
func KeepTargetsApart(rivals []Series) {
	if len(rivals) < 2 {
		return
	}
	type sighting struct {
		time int64
		of   *Series
	}
	var sightings []sighting
	for i := range rivals {
		for _, p := range rivals[i].Points {
			sightings = append(sightings, sighting{p.Time, &rivals[i]})
		}
		rivals[i].Points = rivals[i].Points[:0]
	}
	slices.SortFunc(sightings, func(a, b sighting) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return labels.Compare(a.of.Labels, b.of.Labels)
	})
	sightings = slices.CompactFunc(sightings, func(a, b sighting) bool { return a.time == b.time })
	for i, seen := range sightings {
		if i > 0 && sightings[i-1].of != seen.of {
			ended := sightings[i-1].of
			ended.Points = append(ended.Points, Point{Time: seen.time, Number: Stale})
		}
		seen.of.Points = append(seen.of.Points, Point{Time: seen.time, Number: 1})
	}
}
