package prometheus

import (
	"context"
	"errors"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// source is the table as the engine sees it during one query.
type source struct {
	query *api.Query
	// err is why a selection failed. The engine's own error does not tell the lake's faults from the query's.
	err error
}

// Querier implements storage.Queryable.
func (s *source) Querier(start, end int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), s, start, end}, nil
}

type querier struct {
	storage.LabelQuerier // The engine never lists labels.
	*source
	start, end int64
}

// Select implements storage.Querier. The series are always sorted.
func (q querier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	if q.err != nil {
		return storage.ErrSeriesSet(q.err)
	}
	s := selection{query: q.query, anyOf: [][]*labels.Matcher{matchers}, start: q.start, end: q.end, keep: samples}
	if hints != nil {
		s.start, s.end = hints.Start, hints.End
	}
	found, err := s.run(ctx)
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

func (s *seriesSet) At() storage.Series                { return promql.NewStorageSeries(s.at.Series) }
func (*seriesSet) Err() error                          { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return s.warnings }
