package prometheus

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// selectionOf reads the parameters start and end.
func (t translator) selectionOf(q *api.Query, keep keep) (*selection, error) {
	var start, end time.Time
	err := cmp.Or(
		api.Param(q, "start", &start, api.ParseTime, timeForm), api.Param(q, "end", &end, api.ParseTime, timeForm))
	s := &selection{translator: t, query: q, keep: keep, start: start.UnixMilli(), end: end.UnixMilli()}
	s.recent = start.IsZero() && end.IsZero()
	if end.IsZero() {
		s.end = math.MaxInt64
	} else if start.IsZero() {
		s.start = end.Add(-q.Lookback).UnixMilli()
	}
	return s, err
}

// matching is selectionOf with the parameter match[]. Without that, every series is selected.
func (t translator) matching(q *api.Query) (*selection, error) {
	s, err := t.selectionOf(q, onlyLabels)
	selectors := q.Form["match[]"]
	if err := cmp.Or(err, api.CheckExpression(strings.Join(selectors, ""))); err != nil {
		return nil, err
	}
	if s.anyOf, err = promQL.ParseMetricSelectors(selectors); err != nil {
		return nil, api.Invalid("invalid parameter \"match[]\": %v", err)
	}
	if len(selectors) == 0 {
		s.anyOf = [][]*labels.Matcher{nil}
	}
	return s, nil
}

func (t translator) matchingSeries(ctx context.Context, q *api.Query) (*selection, []*series, error) {
	s, err := t.matching(q)
	if err != nil {
		return nil, nil, err
	}
	found, err := s.run(ctx)
	return s, found, err
}

// limited answers with as much of a list as the parameter limit allows.
func limited[T any](s *selection, items []T) (any, error) {
	var limit int
	err := s.query.Count("limit", &limit)
	items, warnings := truncate(items, limit, s.warnings)
	answer := api.List(items)
	answer.Warnings = warnings
	return answer, err
}

func (t translator) getSeries(ctx context.Context, q *api.Query) (any, error) {
	if len(q.Form["match[]"]) == 0 {
		return nil, api.Invalid("the parameter match[] is required")
	}
	s, found, err := t.matchingSeries(ctx, q)
	if err != nil {
		return nil, err
	}
	sets := make([]labels.Labels, len(found))
	for i, one := range found {
		sets[i] = one.labels
	}
	return limited(s, sets)
}

// listLabels answers with the texts that pick gives for the labels of the matching series. It may give "".
func (t translator) listLabels(ctx context.Context, q *api.Query, pick func(labels.Label) string) (any, error) {
	s, found, err := t.matchingSeries(ctx, q)
	if err != nil {
		return nil, err
	}
	texts := map[string]bool{}
	for _, one := range found {
		one.labels.Range(func(l labels.Label) { texts[pick(l)] = true })
	}
	delete(texts, "")
	return limited(s, slices.Sorted(maps.Keys(texts)))
}

func (t translator) getLabelNames(ctx context.Context, q *api.Query) (any, error) {
	return t.listLabels(ctx, q, func(l labels.Label) string { return l.Name })
}

func (t translator) getLabelValues(ctx context.Context, q *api.Query) (any, error) {
	name := model.UnescapeName(q.PathValue("name"), model.ValueEncodingEscaping)
	if name == model.MetricNameLabel && len(q.Form["match[]"]) == 0 {
		return t.getMetricNames(ctx, q)
	}
	return t.listLabels(ctx, q, func(l labels.Label) string {
		if l.Name != name {
			return ""
		}
		return l.Value
	})
}

// listedFamilies returns those of the files that a request's period touches. That takes no scan once they are known.
func (t translator) listedFamilies(ctx context.Context, q *api.Query) (*selection, []family, error) {
	s, err := t.matching(q)
	if err != nil {
		return nil, nil, err
	}
	families, err := s.families(ctx, s.period(0, 0))
	if len(families) > 0 {
		families = append(families, targetFamily)
	}
	return s, families, err
}

func (t translator) getMetricNames(ctx context.Context, q *api.Query) (any, error) {
	s, families, err := t.listedFamilies(ctx, q)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range families {
		names = append(names, f.seriesNames...)
	}
	slices.Sort(names)
	return limited(s, slices.Compact(names))
}

func (t translator) getMetadata(ctx context.Context, q *api.Query) (any, error) {
	limit, limitPerMetric := math.MaxInt, math.MaxInt
	if err := cmp.Or(q.Count("limit", &limit), q.Count("limit_per_metric", &limitPerMetric)); err != nil {
		return nil, err
	}
	_, families, err := t.listedFamilies(ctx, q)
	slices.SortFunc(families, func(a, b family) int {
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
