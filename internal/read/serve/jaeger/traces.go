package jaeger

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// tracesByID fails if it finds none. The period only picks the files.
func tracesByID(ctx context.Context, q *api.Query, period table.Period, texts ...string) ([]ptrace.Traces, error) {
	ids := make([]string, len(texts))
	for i, text := range texts {
		id, err := search.ParseTraceID(text)
		if err != nil {
			return nil, api.Invalid("%.200v", err)
		}
		ids[i] = id
	}
	files, err := q.Files(period)
	if err != nil {
		return nil, err
	}
	traces, err := readTraces(ctx, q, table.Scan{Files: files}, ids)
	if err == nil && len(traces) == 0 {
		err = api.NotFound("trace not found")
	}
	return traces, err
}

// copiesOfASpan is how many times its size a span takes, as OTLP, in Jaeger's model and as JSON.
const copiesOfASpan = 8

// readTraces rebuilds the spans of some traces from a scan's files and period. It keeps the order of the ids.
func readTraces(ctx context.Context, q *api.Query, scan table.Scan, ids []string) (traces []ptrace.Traces, _ error) {
	rebuilders := map[string]*restore.Rebuilder{}
	for _, id := range ids {
		rebuilders[id] = restore.NewRebuilder()
	}
	scan.Columns, scan.Where = q.Table.FileColumns(), search.AnyOf(traceColumn, ids)
	var owners vector.Memo[*restore.Rebuilder]
	err := q.Table.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		traceIDs, kinds := vector.Named(batch, traceColumn), vector.Named(batch, kindColumn)
		ownerOf := owners.Over(traceIDs, func(id string) *restore.Rebuilder { return rebuilders[id] })
		rowsOf := map[*restore.Rebuilder][]int32{}
		for _, row := range live {
			if traceIDs.IsValid(int(row)) && kinds.IsValid(int(row)) && ownerOf(int(row)) != nil {
				rowsOf[ownerOf(int(row))] = append(rowsOf[ownerOf(int(row))], row)
			}
		}
		for owner, rows := range rowsOf {
			if err := addSpans(q, owner, batch, rows); err != nil {
				return err
			}
		}
		return nil
	})
	for _, id := range ids {
		for _, rebuilt := range rebuilders[id].Take() {
			traces = append(traces, rebuilt.Traces)
		}
	}
	return traces, err
}

func addSpans(q *api.Query, to *restore.Rebuilder, batch arrow.RecordBatch, rows []int32) error {
	to.Use(batch)
	defer to.LetGo() // Otherwise each trace could keep a batch of its own in memory.
	for _, row := range rows {
		before := to.Bytes + to.LargeBytes
		if err := to.Add(int(row)); err != nil {
			return fmt.Errorf("a span of table %s cannot be rebuilt: %w", q.Table.Name, err)
		}
		if err := q.Hold(copiesOfASpan * (to.Bytes + to.LargeBytes - before)); err != nil {
			return err
		}
	}
	return nil
}
