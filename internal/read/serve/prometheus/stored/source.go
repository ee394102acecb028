package stored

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

// Source is the table as the engine sees it during one evaluation. It must be closed.
type Source struct {
	*Catalog
	query *api.Query
	// Growth is about the bytes of labels that the expression adds to each series.
	Growth int
	// MostSeries is how many a selector may have. If one has more, ManySeries is set to at least how many.
	MostSeries, ManySeries int

	sets []*seriesSet
	held holding

	// refusals and HasReadPast are those of all selections, once it is closed.
	refusals
	HasReadPast bool
	// Err is why a selection failed. The engine's own error does not tell the lake's faults from the query's.
	Err error
}

// ErrManySeries means that a selector has more than Source.MostSeries.
var ErrManySeries = errors.New("a selector has too many series for so many steps")

// NewSource reads nothing until the engine asks.
func NewSource(c *Catalog, q *api.Query) *Source {
	return &Source{
		Catalog: c, query: q, MostSeries: math.MaxInt, held: holding{budget: q.Budget}, refusals: refusals{},
	}
}

// Querier implements storage.Queryable.
func (s *Source) Querier(_, _ int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), s}, nil
}

// Close stops all reading, and gives its memory back.
func (s *Source) Close() {
	for _, set := range s.sets {
		set.close()
	}
	s.held.releaseAll()
}

// refusals are why Prometheus would have left some points out.
type refusals map[string]bool

// refuse does nothing with nil.
func (r refusals) refuse(cause error) {
	if cause != nil {
		r[cause.Error()] = true
	}
}

// Warnings tells that Prometheus would have refused some points.
func (r refusals) Warnings() (texts []string) {
	for _, cause := range slices.Sorted(maps.Keys(r)) {
		texts = append(texts, fmt.Sprintf("some points are left out, as Prometheus would refuse them: %.200s", cause))
	}
	return texts
}

type querier struct {
	storage.LabelQuerier // The engine never lists labels.
	from                 *Source
}

// Select implements storage.Querier.
func (q querier) Select(
	ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	set := &seriesSet{from: q.from, ctx: ctx, hints: hints, matchers: matchers, place: -1}
	q.from.sets = append(q.from.sets, set)
	return set
}
