package prometheus

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
)

// QuerierOf returns what the server gives its engine for one query, with the series in the order of their labels.
func QuerierOf(q *api.Query) storage.Querier {
	from := stored.NewSource(stored.NewCatalog(nil), q)
	querier, _ := from.Querier(0, 0)
	return sortedQuerier{querier, from}
}

type sortedQuerier struct {
	storage.Querier
	from *stored.Source
}

func (q sortedQuerier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	set := &sortedSet{SeriesSet: q.Querier.Select(ctx, false, hints, matchers...), at: -1}
	for set.SeriesSet.Next() {
		set.all = append(set.all, set.SeriesSet.At())
	}
	slices.SortFunc(set.all, func(a, b storage.Series) int { return labels.Compare(a.Labels(), b.Labels()) })
	return set
}

type sortedSet struct {
	storage.SeriesSet
	all []storage.Series
	at  int
}

func (s *sortedSet) Next() bool {
	s.at++
	return s.at < len(s.all)
}

func (s *sortedSet) At() storage.Series { return s.all[s.at] }

func (q sortedQuerier) Close() error {
	q.from.Close()
	return nil
}
