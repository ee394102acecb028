package prometheus

import (
	"slices"
)

// sampler makes the samples of a feed's series.
type sampler struct {
	*feed
	// rivals are the series of the last unit that had several.
	rivals    []series
	rivalUnit int
	// deltas and spare are memory that one series after another uses.
	deltas, spare []point
}

// samples returns those of one series of a unit. It reuses some memory, and returns that too.
func (s *sampler) samples(unit, place int, memory []point) (shown, used []point, _ error) {
	all := s.units[unit]
	if len(all) > 1 && s.rivals != nil && s.rivalUnit == unit {
		return s.rivals[place].shown, memory, nil
	}
	if err := s.ready(unit); err != nil {
		return nil, memory, err
	}
	if len(all) == 1 {
		one := s.collect(all[0], memory)
		one.show(s.view, s.shown)
		return one.shown, one.points, nil
	}
	s.rivals, s.rivalUnit = make([]series, len(all)), unit
	for i, one := range all {
		s.deltas = nil // They are made side by side.
		s.rivals[i] = s.collect(one, nil)
	}
	keepTargetsApart(s.rivals)
	for i := range s.rivals {
		s.rivals[i].show(s.view, s.shown)
	}
	return s.rivals[place].shown, memory, nil
}

// collect gives a series all the points that it needs.
func (s *sampler) collect(one *found, memory []point) series {
	into, count := series{labels: one.labels, deltas: s.deltas[:0]}, 0
	for _, r := range one.origins[0].runs {
		count += int(r.points.runs[r.place].count)
	}
	into.points = slices.Grow(memory[:0], count)
	for _, of := range one.origins {
		into.mayFall = into.mayFall || of.mayFall
		for _, r := range of.runs {
			from := len(into.points)
			into.points = r.points.appendTo(into.points, r.place, of, s.needed(of.member))
			if of.isDelta || of.number == presence {
				s.sortOut(&into, from, of)
			}
		}
	}
	s.deltas = into.deltas
	return into
}

// sortOut takes a series's last points for the deltas or the sightings that they are.
func (s *sampler) sortOut(into *series, from int, of origin) {
	s.spare, into.points = append(s.spare[:0], into.points[from:]...), into.points[:from]
	around := s.around(of.isDelta)
	for _, p := range s.spare {
		switch {
		case of.number == presence && around.has(p.time):
			into.addPresence(p.time)
			if of.isDelta {
				into.addIdlePresence(p.time)
			}
		case of.number == presence:
		case p.time < around.first:
			into.addEarlier(p)
		default:
			into.addDelta(p, s.shown)
		}
	}
}
