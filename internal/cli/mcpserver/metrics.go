package mcpserver

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/common/model"
)

const prometheusPath = "/prometheus/api/v1/"

func (l *lake) addMetricTools(to *mcp.Server) {
	addTool(to, "metrics", "List the metrics under their names in PromQL. "+
		"A histogram has the series _bucket, _sum and _count, and the label job is the service.",
		"Give a part of a name.", l.metrics)
	addTool(to, "promql", "Evaluate PromQL over a period, in about 20 steps.",
		"Aggregate with sum by, pick labels, or use topk.", l.promQL)
}

type metricSearch struct {
	Name string `json:"name,omitempty" jsonschema:"a part of the names to list"`
}

func (l *lake) metrics(ctx context.Context, given metricSearch, a *answer) error {
	var got struct {
		Data map[string][]struct{ Type, Unit, Help string }
	}
	if err := l.get(ctx, prometheusPath+"metadata", nil, &got); err != nil {
		return err
	}
	part := strings.ReplaceAll(strings.ToLower(given.Name), ".", "_")
	lacksPart := func(name string) bool { return !strings.Contains(strings.ToLower(name), part) }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(got.Data)), lacksPart)
	return addEach(a, names, "name type help", func(name string) []any {
		return []any{name, got.Data[name][0].Type, got.Data[name][0].Help}
	})
}

type expression struct {
	Query string `json:"query" jsonschema:"such as: sum by (job) (rate(shop_orders_total[5m]))"`
	period
}

func (l *lake) promQL(ctx context.Context, given expression, a *answer) error {
	p, err := l.periodOf(given.period)
	if err != nil {
		return err
	}
	step := max(p.Until.Sub(p.Since)/fewSteps, time.Second).Round(time.Second)
	start := p.Since.Truncate(time.Second)
	form := url.Values{
		"query": {given.Query}, "start": {exact(start)}, "end": {exact(p.Until)}, "step": {fmt.Sprint(step.Seconds())},
	}
	var got struct {
		Data     struct{ Result model.Matrix }
		Warnings []string
	}
	if err := l.get(ctx, prometheusPath+"query_range", form, &got); err != nil {
		return err
	}
	steps{millis(start.UnixMilli()), float64(step.Milliseconds())}.describe(a)
	if offset := l.Serve.LatencyOffset; time.Since(p.Until) < offset {
		a.remark("The last %v before now has no values, since its records may not have reached the lake.", offset)
	}
	for _, warning := range got.Warnings {
		a.remark("Warning: %s", warning)
	}
	if slices.ContainsFunc(got.Data.Result, func(s *model.SampleStream) bool { return len(s.Histograms) > 0 }) {
		a.remark("Histograms are left out. Give them to histogram_quantile or histogram_count.")
	}
	return addEach(a, got.Data.Result, "series values", func(series *model.SampleStream) []any {
		values := make([]any, p.Until.Sub(start)/step+1)
		for _, point := range series.Values {
			values[point.Timestamp.Time().Sub(start)/step] = float64(point.Value)
		}
		return []any{series.Metric.String(), values}
	})
}
