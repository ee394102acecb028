package loki

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func getVolume(ctx context.Context, q *api.Query) (any, error) {
	period, err := periodOf(q, querySince)
	if err != nil {
		return nil, err
	}
	matrix, err := volumes(ctx, q, period, max(period.Until.Sub(period.Since), 1))
	if err != nil {
		return nil, err
	}
	var vector promql.Vector
	for _, series := range matrix {
		vector = append(vector, promql.Sample{Metric: series.Metric, T: series.Floats[0].T, F: series.Floats[0].F})
	}
	return api.Evaluated(q.Budget, vector, nil, nil)
}

func getVolumeRange(ctx context.Context, q *api.Query) (any, error) {
	period, periodErr := periodOf(q, querySince)
	step, err := stepOf(q, period)
	if err := cmp.Or(periodErr, err); err != nil {
		return nil, err
	}
	matrix, err := volumes(ctx, q, period, step)
	if err != nil {
		return nil, err
	}
	return api.Evaluated(q.Budget, matrix, nil, nil)
}

// volumes returns the bytes of lines in each step of a period, at the step's end. The largest series comes first.
func volumes(ctx context.Context, q *api.Query, period table.Period, step time.Duration) (promql.Matrix, error) {
	limit, text, aggregate := 100, q.Form.Get("query"), q.Form.Get("aggregateBy")
	logs, err := parseLogs(text)
	if err := cmp.Or(err, q.Count("limit", &limit)); err != nil {
		return nil, err
	}
	if aggregate != "" && aggregate != "series" && aggregate != "labels" {
		return nil, api.Invalid("the parameter aggregateBy must be series or labels, not %.100q", aggregate)
	}
	targets := strings.FieldsFunc(q.Form.Get("targetLabels"), func(r rune) bool { return r == ',' || r == ' ' })
	by := logql.Grouping{Names: slices.Clone(targets)}
	for i := 0; len(targets) == 0 && aggregate != "labels" && i < len(logs.Selector); i++ {
		by.Names = append(by.Names, logs.Selector[i].Name)
	}
	by.Without = len(by.Names) == 0
	ends := steps{start: period.Since.Add(step), every: step, count: int((period.Until.Sub(period.Since)-1)/step) + 1}
	sum := logql.Sum(logs, text, true, by, step)
	sum.Offset = 1 // A step has its start, and leaves its end out.
	c := newCounter(q, sum, ends)
	c.period, c.ofStreams, c.countsFaults = period, true, true
	matrix, err := c.run(ctx)
	matrix = slices.DeleteFunc(matrix, func(s promql.Series) bool {
		return slices.ContainsFunc(targets, func(name string) bool { return !s.Metric.Has(name) })
	})
	if aggregate == "labels" {
		matrix = byLabelName(matrix)
	}
	matrix = largest(matrix, limit)
	for _, series := range matrix {
		for i, point := range series.Floats {
			series.Floats[i].T = min(ends.at(int(point.T)).UnixMilli(), period.Until.UnixMilli())
		}
	}
	return matrix, err
}

// byLabelName adds up, for each name, the series that have such a label.
func byLabelName(matrix promql.Matrix) (sums promql.Matrix) {
	byName := map[string]map[int64]float64{}
	for _, series := range matrix {
		series.Metric.Range(func(l labels.Label) {
			if byName[l.Name] == nil {
				byName[l.Name] = map[int64]float64{}
			}
			for _, point := range series.Floats {
				byName[l.Name][point.T] += point.F
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sum := promql.Series{Metric: labels.FromStrings(name, "")}
		for _, t := range slices.Sorted(maps.Keys(byName[name])) {
			sum.Floats = append(sum.Floats, promql.FPoint{T: t, F: byName[name][t]})
		}
		sums = append(sums, sum)
	}
	return sums
}

func largest(matrix promql.Matrix, limit int) promql.Matrix {
	totals := map[labels.Labels]float64{}
	for _, series := range matrix {
		for _, point := range series.Floats {
			totals[series.Metric] += point.F
		}
	}
	slices.SortStableFunc(matrix, func(a, b promql.Series) int {
		return cmp.Compare(totals[b.Metric], totals[a.Metric])
	})
	return matrix[:min(limit, len(matrix))]
}
