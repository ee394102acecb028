package prometheus

import (
	"cmp"
	"context"
	"errors"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// source is the table as the engine sees it during one query.
type source struct {
	translator
	query *api.Query
	// growth is about the bytes of labels that the expression adds to each series.
	growth int
	// err is why a selection failed. The engine's own error does not tell the lake's faults from the query's.
	err error
}

// Querier implements storage.Queryable.
func (s *source) Querier(_, _ int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), s}, nil
}

type querier struct {
	storage.LabelQuerier // The engine never lists labels.
	*source
}

// Select implements storage.Querier. The series are always sorted.
func (q querier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	if q.err != nil {
		return storage.ErrSeriesSet(q.err)
	}
	s := selection{
		translator: q.translator, query: q.query, anyOf: [][]*labels.Matcher{matchers},
		keep: samples, start: hints.Start, end: hints.End, view: deltaViewFor(hints),
	}
	found, err := s.run(ctx)
	if err == nil {
		err = cmp.Or(q.query.Hold(q.growth*len(found)), checkWindows(hints, found))
	}
	if err != nil {
		q.err = err
		return storage.ErrSeriesSet(err)
	}
	set := &seriesSet{left: found}
	for _, warning := range s.warnings {
		set.warnings.Add(errors.New(warning))
	}
	return set
}

// seriesSet implements storage.SeriesSet.
type seriesSet struct {
	at       *series
	left     []*series
	warnings annotations.Annotations
}

func (s *seriesSet) Next() bool {
	if len(s.left) == 0 {
		return false
	}
	s.at, s.left = s.left[0], s.left[1:]
	return true
}

func (s *seriesSet) At() storage.Series                { return s.at }
func (*seriesSet) Err() error                          { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return s.warnings }
