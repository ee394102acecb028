package loki

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
)

// Prometheus's engine evaluates all that stands around a query's range aggregations. It counts in milliseconds and
// Loki's API in nanoseconds, so it is given the numbers of the steps for times. It looks back less than one of those.

var promQL = parser.NewParser(parser.Options{})

// evaluation is that of a query that is not for lines.
type evaluation struct {
	*logql.Metric
	query  *api.Query
	engine *promql.Engine
	// ranges has the series of each range aggregation, by its name.
	ranges map[string]promql.Matrix
	series int // of all of them
}

// evaluate returns the answer.
func evaluate(ctx context.Context, q *api.Query, metric *logql.Metric, at steps) (any, error) {
	e := evaluation{Metric: metric, query: q, ranges: map[string]promql.Matrix{}}
	e.engine = promql.NewEngine(promql.EngineOpts{
		Parser: promQL, MaxSamples: q.Limits.Samples, Timeout: q.Limits.Time, LookbackDelta: time.Millisecond,
	})
	for _, name := range slices.Sorted(maps.Keys(metric.Ranges)) {
		matrix, err := newCounter(q, metric.Ranges[name], at).run(ctx)
		if err != nil {
			return nil, err
		}
		e.ranges[name], e.series = matrix, e.series+len(matrix)
	}
	if err := e.holdGrowth(); err != nil {
		return nil, err
	}
	if at.isInstant {
		return e.instant(ctx, at.start)
	}
	matrix, err := e.ranged(ctx, at)
	if err != nil {
		return nil, err
	}
	return api.Evaluated(q.Budget, matrix, nil, nil)
}

// holdGrowth counts the labels that the engine may add, before it does.
func (e *evaluation) holdGrowth() error {
	longest := map[string]int{}
	for _, matrix := range e.ranges {
		for _, series := range matrix {
			series.Metric.Range(func(l labels.Label) { longest[l.Name] = max(longest[l.Name], len(l.Value)) })
		}
	}
	return e.query.Hold((e.series + 1) * e.Growth(longest))
}

func (e *evaluation) instant(ctx context.Context, at time.Time) (api.JSON, error) {
	query, err := e.engine.NewInstantQuery(ctx, e.take(1), nil, e.PromQL, time.UnixMilli(0))
	if err != nil {
		return nil, api.Invalid("%v", err)
	}
	defer query.Close()
	result := query.Exec(ctx)
	switch value := result.Value.(type) {
	case promql.Scalar:
		return api.Evaluated(e.query.Budget, promql.Scalar{T: at.UnixMilli(), V: value.V}, nil, nil)
	case promql.Vector:
		for i := range value {
			value[i].T = at.UnixMilli()
		}
		if !e.IsOrdered {
			slices.SortFunc(value, func(a, b promql.Sample) int { return labels.Compare(a.Metric, b.Metric) })
		}
		return api.Evaluated(e.query.Budget, value, nil, nil)
	}
	return nil, e.failure(result.Err)
}

func (e *evaluation) failure(err error) error {
	if errors.As(err, new(promql.ErrTooManySamples)) {
		return e.query.Limits.TooManySamples()
	}
	return &api.Error{Status: http.StatusUnprocessableEntity, Message: err.Error()}
}

// ranged takes a few steps at a time if there are many series. The engine makes room for each series at each step,
// and most series of logs have a point at only some.
func (e *evaluation) ranged(ctx context.Context, at steps) (whole promql.Matrix, _ error) {
	const operandsAtOnce = 4
	stepsAtOnce := max(1, e.query.Limits.Samples/operandsAtOnce/(e.series+1))
	places, points := map[labels.Labels]int{}, 0
	for first := 0; first < at.count; first += stepsAtOnce {
		end := min(first+stepsAtOnce, at.count)
		start, last := time.UnixMilli(int64(first)), time.UnixMilli(int64(end-1))
		query, err := e.engine.NewRangeQuery(ctx, e.take(end), nil, e.PromQL, start, last, time.Millisecond)
		if err != nil {
			return nil, api.Invalid("%v", err)
		}
		part, err := query.Exec(ctx).Matrix()
		for _, series := range part {
			if _, isKnown := places[series.Metric]; !isKnown {
				places[series.Metric], whole = len(whole), append(whole, promql.Series{Metric: series.Metric})
			}
			to := &whole[places[series.Metric]]
			to.Floats = slices.Grow(to.Floats, len(series.Floats))
			for _, point := range series.Floats {
				to.Floats = append(to.Floats, promql.FPoint{T: at.at(int(point.T)).UnixMilli(), F: point.F})
			}
		}
		points += part.TotalSamples()
		query.Close()
		if err != nil {
			return nil, e.failure(err)
		}
		if points > e.query.Limits.Samples {
			return nil, e.query.Limits.TooManySamples()
		}
	}
	sort.Sort(whole)
	return whole, nil
}

// take moves the points before some step out of the ranges, and so out of the query's memory.
func (e *evaluation) take(end int) storage.Queryable {
	taken := rangeQuerier{Querier: storage.NoopQuerier(), byName: map[string]promql.Matrix{}}
	for name, matrix := range e.ranges {
		for i, series := range matrix {
			count := sort.Search(len(series.Floats), func(j int) bool { return series.Floats[j].T >= int64(end) })
			if count == 0 {
				continue
			}
			if matrix[i].Floats = series.Floats[count:]; count == len(series.Floats) {
				matrix[i].Floats = nil
			}
			series.Floats = series.Floats[:count]
			taken.byName[name] = append(taken.byName[name], series)
			e.query.Release(pointSize * count)
		}
	}
	return storage.QueryableFunc(func(_, _ int64) (storage.Querier, error) { return taken, nil })
}
