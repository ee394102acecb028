package prometheus

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/metadata"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
)

func (e engine) listedFamilies(ctx context.Context, q *api.Query) (listing, []*stored.Family, error) {
	l, err := e.matching(q)
	if err != nil {
		return l, nil, err
	}
	families, err := l.Families(ctx)
	return l, families, err
}

func (e engine) getMetricNames(ctx context.Context, q *api.Query) (any, error) {
	l, families, err := e.listedFamilies(ctx, q)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range families {
		names = append(names, f.SeriesNames...)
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
	slices.SortFunc(families, func(a, b *stored.Family) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Metadata.Help, b.Metadata.Help))
	})
	only, byName := q.Form.Get("metric"), map[string][]metadata.Metadata{}
	for _, f := range families {
		known := byName[f.Name]
		hasRoom := len(known) < limitPerMetric && (known != nil || len(byName) < limit)
		if f.Name != "" && (only == "" || only == f.Name) && hasRoom && !slices.Contains(known, f.Metadata) {
			byName[f.Name] = append(known, f.Metadata)
		}
	}
	return api.Data(byName), err
}
