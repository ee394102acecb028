package prometheus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// source is the table as the engine sees it during one evaluation. It must be closed.
type source struct {
	*catalog
	query *api.Query
	// growth is about the bytes of labels that the expression adds to each series.
	growth int
	// mostSeries is how many the evaluation has room for.
	mostSeries int

	feeds  []*feed
	series int // of all selectors
	// err is why a selection failed. The engine's own error does not tell the lake's faults from the query's.
	err error
}

var errManySeries = errors.New("the selectors have too many series for so many steps")

func newSource(c *catalog, q *api.Query) *source {
	return &source{catalog: c, query: q, mostSeries: math.MaxInt}
}

// Querier implements storage.Queryable.
func (s *source) Querier(_, _ int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), s}, nil
}

func (s *source) close() {
	for _, f := range s.feeds {
		f.close()
		f.held.releaseAll()
	}
}

// warnings tells that Prometheus would have refused some points.
func (s *source) warnings() (texts []string) {
	for _, f := range s.feeds {
		for _, cause := range slices.Sorted(maps.Keys(f.refusals)) {
			texts = append(texts, refusalWarning(cause))
		}
	}
	return texts
}

func refusalWarning(cause string) string {
	return fmt.Sprintf("some points are left out, as Prometheus would refuse them: %.200s", cause)
}

type querier struct {
	storage.LabelQuerier // The engine never lists labels.
	*source
}

// Select implements storage.Querier. The series come in the order of their ids, and have no points until the engine
// asks for those.
func (q querier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	s := q.newSelection(q.query, matchers, interval{hints.Start, hints.End}, deltaViewFor(hints))
	if s.mostSeries = q.mostSeries - q.series; q.err == nil {
		q.err = s.resolve(ctx)
	}
	q.series += len(s.found)
	s.members, s.listed, s.found = nil, nil, nil
	if q.err == nil {
		q.err = s.held.add(q.growth * len(s.ordered))
	}
	if q.err != nil {
		s.held.releaseAll()
		return storage.ErrSeriesSet(q.err)
	}
	set := &seriesSet{source: q.source, sampler: sampler{feed: newFeed(ctx, s)}, hints: hints, place: -1}
	q.feeds = append(q.feeds, set.sampler.feed)
	return set
}

// seriesSet implements storage.SeriesSet.
type seriesSet struct {
	source      *source
	sampler     sampler
	hints       *storage.SelectHints
	unit, place int
}

func (s *seriesSet) Next() bool {
	units := s.sampler.units
	if s.place++; s.unit < len(units) && s.place == len(units[s.unit]) {
		s.unit, s.place = s.unit+1, 0
	}
	return s.unit < len(units)
}

func (s *seriesSet) At() storage.Series              { return unreadSeries{s, s.unit, s.place} }
func (*seriesSet) Err() error                        { return nil }
func (*seriesSet) Warnings() annotations.Annotations { return nil }

// unreadSeries implements storage.Series.
type unreadSeries struct {
	of          *seriesSet
	unit, place int
}

func (s unreadSeries) Labels() labels.Labels { return s.of.sampler.units[s.unit][s.place].labels }

// Iterator reads the series. The engine mostly hands the last iterator back, so one series at a time takes memory.
func (s unreadSeries) Iterator(last chunkenc.Iterator) chunkenc.Iterator {
	it, isReused := last.(*iterator)
	if !isReused {
		it = &iterator{}
	}
	from, sampler, room := s.of.source, &s.of.sampler, cap(it.memory)
	if it.points = nil; from.err == nil {
		it.points, it.memory, from.err = sampler.samples(s.unit, s.place, it.memory)
	}
	if from.err == nil {
		from.err = checkWindows(s.of.hints, len(it.points))
	}
	if from.err == nil && cap(it.memory) > room {
		from.err = sampler.held.add(pointSize * (cap(it.memory) - room))
	}
	it.at, it.err = -1, from.err
	return it
}
