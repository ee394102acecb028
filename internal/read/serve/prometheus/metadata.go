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

// listedFamilies returns those of the files that a request's period touches. That takes no scan once they are known.
func (c *catalog) listedFamilies(ctx context.Context, q *api.Query) (*list, []*family, error) {
	l, err := c.matching(q)
	if err != nil {
		return nil, nil, err
	}
	files, err := l.files(l.during)
	if err != nil {
		return nil, nil, err
	}
	if err := findIndexes(ctx, q, files); err != nil {
		return nil, nil, err
	}
	families, err := c.familiesIn(ctx, q, listingsOf(files))
	if len(families) > 0 {
		families = append(families, &targetFamily)
	}
	return l, families, err
}

func (c *catalog) getMetricNames(ctx context.Context, q *api.Query) (any, error) {
	l, families, err := c.listedFamilies(ctx, q)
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

func (c *catalog) getMetadata(ctx context.Context, q *api.Query) (any, error) {
	limit, limitPerMetric := math.MaxInt, math.MaxInt
	if err := cmp.Or(q.Count("limit", &limit), q.Count("limit_per_metric", &limitPerMetric)); err != nil {
		return nil, err
	}
	_, families, err := c.listedFamilies(ctx, q)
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
