package prometheus

import (
	"cmp"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/prometheus/prometheus/model/labels"
)

func (s *series) addPresence(time int64) int {
	if _, isKnown := s.present[time]; isKnown {
		return 0
	}
	if s.present == nil {
		s.present = map[int64]struct{}{}
	}
	const presentSize = 48
	s.present[time] = struct{}{}
	return presentSize + s.add(point{time: time, number: 1})
}

// addIdlePresence keeps a target_info for as long as a delta's series goes on.
func (s *series) addIdlePresence(delta int64) (size int) {
	const every = senderReach - usualInterval
	first := (delta/every + 1) * every
	if s.idleFrom != first {
		for t := first; t <= first+idleReach; t += every {
			size += s.addPresence(t)
		}
	}
	s.idleFrom = first
	return size
}

// keepTargetsApart lets only one target_info of a job and an instance be present at a time: that of the resource which
// was seen last. A process may restart under its instance id with other attributes, and a join would then fail.
func keepTargetsApart(all []*series) {
	type sighting struct {
		time int64
		of   *series
	}
	byTarget := map[[2]string][]*series{}
	for _, s := range all {
		if len(s.present) > 0 {
			target := [2]string{s.labels.Get(model.JobLabel), s.labels.Get(model.InstanceLabel)}
			byTarget[target] = append(byTarget[target], s)
		}
	}
	for _, rivals := range byTarget {
		var sightings []sighting
		for _, s := range rivals {
			for _, p := range s.points {
				sightings = append(sightings, sighting{p.time, s})
			}
			s.points = s.points[:0]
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
				sightings[i-1].of.add(point{time: seen.time, number: stale})
			}
			seen.of.add(point{time: seen.time, number: 1})
		}
	}
}
