package prometheus

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
)

// listing is a request for names, labels, series or exemplars.
type listing struct {
	*stored.List
	most int
}

// newListing reads the parameters start, end and limit.
func (e engine) newListing(q *api.Query) (l listing, err error) {
	var start, end time.Time
	err = cmp.Or(q.Count("limit", &l.most),
		api.Param(q, "start", &start, api.ParseTime, timeForm), api.Param(q, "end", &end, api.ParseTime, timeForm))
	l.List = e.NewList(q, start, end, l.most)
	return l, err
}

// matching is newListing with the parameter match[]. Without that, every series is selected.
func (e engine) matching(q *api.Query) (listing, error) {
	l, err := e.newListing(q)
	selectors := q.Form["match[]"]
	if err := cmp.Or(err, api.CheckPromQL(selectors...)); err != nil || len(selectors) == 0 {
		return l, err
	}
	anyOf, err := promQL.ParseMetricSelectors(selectors)
	if err != nil {
		return l, api.Invalid("invalid parameter \"match[]\": %v", err)
	}
	l.Match(anyOf)
	return l, nil
}

// limited answers with as many items as the limit allows.
func limited[T any](l listing, items []T) api.Success {
	items, warnings := truncate(items, l.most, withNotes(nil, l.Warnings()...))
	answer := api.List(items)
	answer.Warnings = warnings
	return answer
}

func (e engine) getSeries(ctx context.Context, q *api.Query) (any, error) {
	if len(q.Form["match[]"]) == 0 {
		return nil, api.Invalid("the parameter match[] is required")
	}
	l, err := e.matching(q)
	if err != nil {
		return nil, err
	}
	found, err := l.Series(ctx)
	return limited(l, found), err
}

func (e engine) getLabelNames(ctx context.Context, q *api.Query) (any, error) {
	l, err := e.matching(q)
	if err != nil {
		return nil, err
	}
	names, err := l.LabelNames(ctx)
	return limited(l, names), err
}

func (e engine) getLabelValues(ctx context.Context, q *api.Query) (any, error) {
	name := model.UnescapeName(q.PathValue("name"), model.ValueEncodingEscaping)
	if name == model.MetricNameLabel && len(q.Form["match[]"]) == 0 {
		return e.getMetricNames(ctx, q)
	}
	l, err := e.matching(q)
	if err != nil {
		return nil, err
	}
	values, err := l.LabelValues(ctx, name)
	return limited(l, values), err
}
