package loki

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

func getSeries(ctx context.Context, q *api.Query) (any, error) {
	selectors := slices.Concat(q.Form["match[]"], q.Form["match"])
	if len(selectors) == 0 {
		selectors = []string{""}
	}
	streams, err := (&streamSet{query: q, since: listsSince}).find(ctx, selectors...)
	return api.List(streams), err
}

func getLabelNames(ctx context.Context, q *api.Query) (any, error) {
	streams, err := (&streamSet{query: q, since: listsSince}).find(ctx, q.Form.Get("query"))
	names := map[string]bool{}
	for _, stream := range streams {
		stream.Range(func(l labels.Label) { names[l.Name] = true })
	}
	return api.List(slices.Sorted(maps.Keys(names))), err
}

func getLabelValues(ctx context.Context, q *api.Query) (any, error) {
	s := streamSet{query: q, since: listsSince, only: q.PathValue("name")}
	streams, err := s.find(ctx, q.Form.Get("query"))
	values := map[string]bool{}
	for _, stream := range streams {
		values[stream.Get(q.PathValue("name"))] = true
	}
	delete(values, "")
	return api.List(slices.Sorted(maps.Keys(values))), err
}

// getStats tells how much a selector has to read. A lake has no chunks, so it counts the files of the period.
func getStats(ctx context.Context, q *api.Query) (any, error) {
	s := streamSet{query: q, since: querySince, withBytes: true}
	streams, err := s.find(ctx, q.Form.Get("query"))
	if err != nil {
		return nil, err
	}
	period, _ := periodOf(q, s.since)
	return map[string]int64{
		"streams": int64(len(streams)), "chunks": int64(len(q.Table.Within(period))), "entries": s.total.logs,
		"bytes": s.total.bytes,
	}, nil
}
