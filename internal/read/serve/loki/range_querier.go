package loki

import (
	"context"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
)

// rangeQuerier gives Prometheus's engine the series of each range aggregation.
type rangeQuerier struct {
	storage.Querier
	byName map[string]promql.Matrix
}

// Select implements storage.Querier. It goes by the name alone, since the logs have met their selector already.
func (r rangeQuerier) Select(
	_ context.Context, _ bool, _ *storage.SelectHints, by ...*labels.Matcher,
) storage.SeriesSet {
	set := &matrixSet{SeriesSet: storage.EmptySeriesSet()}
	for _, m := range by {
		if m.Name == model.MetricNameLabel {
			set.left = r.byName[m.Value]
		}
	}
	return set
}

// matrixSet implements storage.SeriesSet.
type matrixSet struct {
	storage.SeriesSet
	left    promql.Matrix
	current promql.Series
}

func (s *matrixSet) Next() bool {
	if len(s.left) == 0 {
		return false
	}
	s.current, s.left = s.left[0], s.left[1:]
	return true
}

func (s *matrixSet) At() storage.Series { return promql.NewStorageSeries(s.current) }
