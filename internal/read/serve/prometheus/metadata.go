package prometheus

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/metadata"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

func (e engine) listedFamilies(ctx context.Context, q *api.Query) (listing, []*family, error) {
	l, err := e.matching(q)
	if err != nil {
		return l, nil, err
	}
	families, err := l.allFamilies(ctx)
	return l, families, err
}

func (e engine) getMetricNames(ctx context.Context, q *api.Query) (any, error) {
	l, families, err := e.listedFamilies(ctx, q)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range families {
		names = append(names, f.seriesNames...)
	}
	slices.Sort(names)
	return limited(l, slices.Compact(names)), nil
}

func (e engine) getMetadata(ctx context.Context, q *api.Query) (any, error) {
	limit, limitPerMetric := math.MaxInt, math.MaxInt
	if err := cmp.Or(q.Count("limit", &limit), q.Count("limit_per_metric", &limitPerMetric)); err != nil {
		return nil, err
	}
	_, families, err := e.listedFamilies(ctx, q)
	slices.SortFunc(families, func(a, b *family) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.metadata.Help, b.metadata.Help))
	})
	only, byName := q.Form.Get("metric"), map[string][]metadata.Metadata{}
	for _, f := range families {
		known := byName[f.name]
		hasRoom := len(known) < limitPerMetric && (known != nil || len(byName) < limit)
		if f.name != "" && (only == "" || only == f.name) && hasRoom && !slices.Contains(known, f.metadata) {
			byName[f.name] = append(known, f.metadata)
		}
	}
	return api.Data(byName), err
}
