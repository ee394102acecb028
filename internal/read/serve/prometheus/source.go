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

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// source is the table as the engine sees it during one evaluation. It must be closed.
type source struct {
	*catalog
	query *api.Query
	// growth is about the bytes of labels that the expression adds to each series.
	growth int
	// mostSeries is how many a selector may have. If one has more, manySeries is set to at least how many.
	mostSeries, manySeries int

	sets []*seriesSet
	held holding

	// refusals and hasReadPast are those of all selections, once it is closed.
	refusals
	hasReadPast bool
	// err is why a selection failed. The engine's own error does not tell the lake's faults from the query's.
	err error
}

var errManySeries = errors.New("a selector has too many series for so many steps")

func newSource(c *catalog, q *api.Query) *source {
	return &source{
		catalog: c, query: q, mostSeries: math.MaxInt, held: holding{budget: q.Budget}, refusals: refusals{},
	}
}

// Querier implements storage.Queryable.
func (s *source) Querier(_, _ int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), s}, nil
}

func (s *source) close() {
	for _, set := range s.sets {
		set.close()
	}
	s.held.releaseAll()
}

// refusals are why Prometheus would have left some points out.
type refusals map[string]bool

// add does nothing with nil.
func (r refusals) add(cause error) {
	if cause != nil {
		r[cause.Error()] = true
	}
}

// warnings tells that Prometheus would have refused some points.
func (r refusals) warnings() (texts []string) {
	for _, cause := range slices.Sorted(maps.Keys(r)) {
		texts = append(texts, fmt.Sprintf("some points are left out, as Prometheus would refuse them: %.200s", cause))
	}
	return texts
}

type querier struct {
	storage.LabelQuerier // The engine never lists labels.
	*source
}

// Select implements storage.Querier.
func (q querier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	set := &seriesSet{from: q.source, ctx: ctx, hints: hints, matchers: matchers, place: -1}
	q.sets = append(q.sets, set)
	return set
}
