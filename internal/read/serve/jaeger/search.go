package jaeger

import (
	"context"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// traceSearch finds the traces with one span that meets all of it.
type traceSearch struct {
	period                   table.Period
	service, operation       string
	minDuration, maxDuration time.Duration
	tags                     map[string]string
	limit                    int
}

// mostTraces bounds the ids that a search keeps before it reads any span.
const mostTraces = 10_000

// find returns the traces that began last, newest first.
func (s traceSearch) find(ctx context.Context, q *api.Query) ([]search.Trace, error) {
	if s.limit > mostTraces {
		return nil, api.Invalid("a search gives at most %d traces, not %d", mostTraces, s.limit)
	}
	if err := q.CheckReadable(s.period); err != nil {
		return nil, err
	}
	return search.Traces(ctx, q.Table, s.query(q.Table))
}

// run is find with the traces' spans.
func (s traceSearch) run(ctx context.Context, q *api.Query) ([]foundTrace, error) {
	found, err := s.find(ctx, q)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	ids := make([]string, len(found))
	first, last := found[len(found)-1].Start, found[0].End
	for i, trace := range found {
		ids[i], last = trace.ID, records.Later(last, trace.End)
	}
	during := table.Period{Since: first.Truncate(time.Microsecond), Until: last.Add(time.Nanosecond)}
	files, err := q.Files(during)
	if err != nil {
		return nil, err
	}
	traces, err := readTraces(ctx, q, scanner.Scan{Files: files, Period: during}, ids)
	return withMargin(traces, found[0].Margin), err
}

func (s traceSearch) query(t records.Table) search.TraceQuery {
	q := search.TraceQuery{Period: s.period, MinDuration: s.minDuration, MaxDuration: s.maxDuration, Limit: s.limit}
	switch s.service {
	case "":
	case noService:
		isNamed := func(service string) bool { return service != "" && service != noService }
		q.Also = expr.Not(expr.Text(serviceColumn, isNamed))
	default:
		q.Services = []string{s.service}
	}
	if s.operation != "" {
		q.Names = []string{s.operation}
	}
	for key, value := range s.tags {
		q.Also = expr.And(q.Also, hasTag(t.Schema, key, value))
	}
	return q
}
