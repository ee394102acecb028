package stored

import (
	"cmp"
	"context"
	"maps"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// seriesSet implements storage.SeriesSet. Its series come in the order of their ids, and have no points until the
// engine asks for those. It is open only from when the engine comes to its selector until that has had its last series,
// so the selectors of an expression take memory one after another.
type seriesSet struct {
	from     *Source
	ctx      context.Context
	hints    *storage.SelectHints
	matchers []*labels.Matcher

	sampler     *sampler // nil unless it is open
	unit, place int
}

// open reports whether the set is open. If it has been before, its series are the same again.
func (s *seriesSet) open() bool {
	from := s.from
	if s.sampler != nil || from.Err != nil {
		return from.Err == nil
	}
	found := from.newSelection(from.query, s.matchers, s.hints)
	found.mostSeries = from.MostSeries
	if from.Err = found.resolve(s.ctx); from.Err != nil {
		from.ManySeries = len(found.found)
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
	s.from.HasReadPast, s.sampler = s.from.HasReadPast || s.sampler.hasReadPast, nil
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
	s.from.Err = s.from.held.add(inEngine + s.from.Growth)
	return s.from.Err == nil
}

func (s *seriesSet) At() storage.Series {
	return unreadSeries{s, s.sampler.units[s.unit][s.place].labels, s.unit, s.place}
}

func (s *seriesSet) Err() error                      { return s.from.Err }
func (*seriesSet) Warnings() annotations.Annotations { return nil }

// samplesOf returns those of one series. It reuses some memory, and returns that too.
func (s *seriesSet) samplesOf(unit, place int, memory []samples.Point) (shown, used []samples.Point, err error) {
	if !s.open() {
		return nil, memory, s.from.Err
	}
	if shown, used, err = s.sampler.samples(unit, place, memory); err != nil {
		return nil, used, err
	}
	if units := s.sampler.units; unit == len(units)-1 && place == len(units[unit])-1 {
		s.close()
	}
	if cap(used) > cap(memory) {
		err = s.from.held.add(samples.PointSize * (cap(used) - cap(memory)))
	}
	return shown, used, cmp.Or(err, checkWindows(s.hints, len(shown)))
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
	it, isReused := last.(*samples.Iterator)
	if !isReused {
		it = &samples.Iterator{}
	}
	s.of.from.Err = it.Refill(func(memory []samples.Point) (shown, used []samples.Point, _ error) {
		return s.of.samplesOf(s.unit, s.place, memory)
	})
	return it
}
