package jaeger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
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

// run returns the traces that began last, newest first.
func (s traceSearch) run(ctx context.Context, q *api.Query) ([]foundTrace, error) {
	if s.limit > mostTraces {
		return nil, api.Invalid("a search gives at most %d traces, not %d", mostTraces, s.limit)
	}
	if _, err := q.Files(s.period); err != nil {
		return nil, err
	}
	found, err := q.Table.Traces(ctx, s.query())
	if errors.Is(err, search.ErrIncomplete) {
		err = nil // The file that cannot be opened is of another time.
	}
	if err != nil || len(found) == 0 {
		return nil, err
	}
	ids := make([]string, len(found))
	first, last := found[len(found)-1].Start, found[0].End
	for i, trace := range found {
		ids[i] = trace.ID
		if trace.End.After(last) {
			last = trace.End
		}
	}
	during := table.Period{Since: first.Truncate(time.Microsecond), Until: last.Add(time.Nanosecond)}
	files, err := q.Files(during)
	if err != nil {
		return nil, err
	}
	traces, err := readTraces(ctx, q, scanner.Scan{Files: files, Period: during}, ids)
	return withMargin(traces, found[0].Margin), err
}

func (s traceSearch) query() search.TraceQuery {
	q := search.TraceQuery{Period: s.period, Services: []string{s.service}, MinDuration: s.minDuration, Limit: s.limit}
	if s.service == noService {
		q.Services, q.Tests = nil, append(q.Tests, lacksService())
	}
	if s.operation != "" {
		q.Names = []string{s.operation}
	}
	if s.maxDuration > 0 {
		q.Tests = append(q.Tests, lastsAtMost(s.maxDuration))
	}
	for key, value := range s.tags {
		q.Tests = append(q.Tests, hasTag(key, value))
	}
	return q
}

func lacksService() search.Test {
	return search.Test{Reads: []string{serviceColumn}, Over: func(batch arrow.RecordBatch) func(int) bool {
		services := vector.Named(batch, serviceColumn)
		return func(row int) bool { return cmp.Or(vector.Text(services, row), noService) == noService }
	}}
}

func lastsAtMost(longest time.Duration) search.Test {
	return search.Test{Reads: []string{startColumn, endColumn}, Over: func(batch arrow.RecordBatch) func(int) bool {
		starts, ends := vector.Named(batch, startColumn), vector.Named(batch, endColumn)
		return func(row int) bool {
			start, _ := vector.Int(starts, row)
			end, _ := vector.Int(ends, row)
			return time.Duration(end-start) <= longest
		}
	}}
}
