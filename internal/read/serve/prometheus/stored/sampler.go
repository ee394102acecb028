package stored

import (
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// sampler makes the samples of a feed's series.
type sampler struct {
	*feed
	// rivals are the series of the last unit that had several.
	rivals    []samples.Series
	rivalUnit int
	// deltas and spare are memory that one series after another uses.
	deltas, spare []samples.Point
}

// samples returns those of one series of a unit. It reuses some memory, and returns that too.
func (s *sampler) samples(unit, place int, memory []samples.Point) (shown, used []samples.Point, _ error) {
	all := s.units[unit]
	if len(all) > 1 && s.rivals != nil && s.rivalUnit == unit {
		return s.rivals[place].Shown, memory, nil
	}
	if err := s.ready(unit); err != nil {
		return nil, memory, err
	}
	if len(all) == 1 {
		one := s.collect(all[0], memory)
		one.Show(s.view, s.shown)
		return one.Shown, one.Points, nil
	}
	s.rivals, s.rivalUnit = make([]samples.Series, len(all)), unit
	for i, one := range all {
		s.deltas = nil // They are made side by side.
		s.rivals[i] = s.collect(one, nil)
	}
	samples.KeepTargetsApart(s.rivals)
	for i := range s.rivals {
		s.rivals[i].Show(s.view, s.shown)
	}
	return s.rivals[place].Shown, memory, nil
}

// collect gives a series all the points that it needs.
func (s *sampler) collect(one *found, memory []samples.Point) samples.Series {
	into, count := samples.Series{Labels: one.labels, Deltas: s.deltas[:0]}, 0
	for _, r := range one.origins[0].runs {
		count += int(r.points.runs[r.place].count)
	}
	into.Points = slices.Grow(memory[:0], count)
	for _, of := range one.origins {
		into.MayFall = into.MayFall || of.mayFall
		for _, r := range of.runs {
			from := len(into.Points)
			into.Points = r.points.appendTo(into.Points, r.place, of, s.needed(of.member))
			if of.isDelta || of.number == presence {
				s.sortOut(&into, from, of)
			}
		}
	}
	s.deltas = into.Deltas
	return into
}

// sortOut takes a series's last points for the deltas or the sightings that they are.
func (s *sampler) sortOut(into *samples.Series, from int, of origin) {
	s.spare, into.Points = append(s.spare[:0], into.Points[from:]...), into.Points[:from]
	around := s.shown.Around(of.isDelta)
	for _, p := range s.spare {
		switch {
		case of.number == presence && around.Has(p.Time):
			into.AddPresence(p.Time)
			if of.isDelta {
				into.AddIdlePresence(p.Time)
			}
		case of.number == presence:
		case p.Time < around.First:
			into.AddEarlier(p)
		default:
			into.AddDelta(p, s.shown)
		}
	}
}
