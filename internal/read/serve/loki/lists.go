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

// getDetectedLabels tells how many values each label of some streams has.
func getDetectedLabels(ctx context.Context, q *api.Query) (any, error) {
	streams, err := (&streamSet{query: q, since: querySince}).find(ctx, q.Form.Get("query"))
	seen, counts := map[labels.Label]bool{}, map[string]int{}
	for _, stream := range streams {
		stream.Range(func(l labels.Label) {
			if !seen[l] {
				seen[l] = true
				counts[l.Name]++
			}
		})
	}
	type detected struct {
		Label       string `json:"label"`
		Cardinality int    `json:"cardinality"`
	}
	found := []detected{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		found = append(found, detected{name, counts[name]})
	}
	return map[string]any{"detectedLabels": found}, err
}
