package prometheus

import (
	"cmp"
	"context"
	"maps"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// seriesSet implements storage.SeriesSet. Its series come in the order of their ids, and have no points until the
// engine asks for those. It is open only from when the engine comes to its selector until that has had its last series,
// so the selectors of an expression take memory one after another.
type seriesSet struct {
	from     *source
	ctx      context.Context
	hints    *storage.SelectHints
	matchers []*labels.Matcher

	sampler     *sampler // nil unless it is open
	unit, place int
}

// open reports whether the set is open. If it has been before, its series are the same again.
func (s *seriesSet) open() bool {
	from := s.from
	if s.sampler != nil || from.err != nil {
		return from.err == nil
	}
	found := from.newSelection(from.query, s.matchers, interval{s.hints.Start, s.hints.End}, deltaViewFor(s.hints))
	found.mostSeries = from.mostSeries
	if from.err = found.resolve(s.ctx); from.err != nil {
		from.manySeries = len(found.found)
		found.held.releaseAll()
		return false
	}
	s.sampler = &sampler{feed: newFeed(s.ctx, found)}
	return true
}

func (s *seriesSet) close() {
	if s.sampler == nil {
		return
	}
	s.sampler.close()
	s.sampler.held.releaseAll()
	maps.Copy(s.from.refusals, s.sampler.refusals)
	s.from.hasReadPast, s.sampler = s.from.hasReadPast || s.sampler.hasReadPast, nil
}

func (s *seriesSet) Next() bool {
	if !s.open() {
		return false
	}
	units := s.sampler.units
	if s.place++; s.unit < len(units) && s.place == len(units[s.unit]) {
		s.unit, s.place = s.unit+1, 0
	}
	if s.unit == len(units) {
		return false
	}
	const inEngine = 64
	s.from.err = s.from.held.add(inEngine + s.from.growth)
	return s.from.err == nil
}

func (s *seriesSet) At() storage.Series {
	return unreadSeries{s, s.sampler.units[s.unit][s.place].labels, s.unit, s.place}
}

func (s *seriesSet) Err() error                      { return s.from.err }
func (*seriesSet) Warnings() annotations.Annotations { return nil }

// fill gives an iterator the samples of one series.
func (s *seriesSet) fill(it *iterator, unit, place int) (err error) {
	if !s.open() {
		return s.from.err
	}
	room := cap(it.memory)
	if it.points, it.memory, err = s.sampler.samples(unit, place, it.memory); err != nil {
		return err
	}
	if units := s.sampler.units; unit == len(units)-1 && place == len(units[unit])-1 {
		s.close()
	}
	if cap(it.memory) > room {
		err = s.from.held.add(pointSize * (cap(it.memory) - room))
	}
	return cmp.Or(err, checkWindows(s.hints, len(it.points)))
}

// unreadSeries implements storage.Series.
type unreadSeries struct {
	of          *seriesSet
	labels      labels.Labels
	unit, place int
}

func (s unreadSeries) Labels() labels.Labels { return s.labels }

// Iterator reads the series. The engine mostly hands the last iterator back, so one series at a time takes memory.
func (s unreadSeries) Iterator(last chunkenc.Iterator) chunkenc.Iterator {
	it, isReused := last.(*iterator)
	if !isReused {
		it = &iterator{}
	}
	it.at, it.err = -1, s.of.fill(it, s.unit, s.place)
	s.of.from.err = it.err
	return it
}
