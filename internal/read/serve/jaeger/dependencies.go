package jaeger

import (
	"cmp"
	"context"
	"math"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// dependency counts the calls from one service, database or queue to another.
type dependency struct {
	Parent    string `json:"parent"`
	Child     string `json:"child"`
	CallCount int    `json:"callCount"`
}

// dependencies counts the calls that began in a period. It takes no sample, since the answer has no place to say so.
func dependencies(ctx context.Context, q *api.Query, period table.Period) (links []dependency, _ error) {
	if err := q.CheckReadable(period); err != nil {
		return nil, err
	}
	graph, err := analysis.Calls(ctx, q.Table, period, math.MaxInt)
	for _, call := range graph.Calls {
		parent, child := cmp.Or(call.From.Name, noService), cmp.Or(call.To.Name, noService)
		links = append(links, dependency{parent, child, call.Count})
	}
	return links, err
}
