// Package replay streams a table's records back out as OTLP, to a file or an endpoint.
package replay

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Records are collected until there are enough for a request. Where they share large resources,
// scopes or metrics, more are collected, since each round has to repeat those.
const (
	// recordsToShared is how many bytes of records are worth one byte of repetition.
	recordsToShared = 16
	// These two bound the memory of a round.
	mostRecordBytes = 16 << 20
	mostSharedBytes = 32 << 20
)

// Export says what to send, and where.
type Export struct {
	Table  *table.Snapshot
	Period table.Period
	// Match picks rows as an erasure does. The zero Condition picks all.
	Match match.Condition
	// Where, if not empty, picks records. A signal that it has no condition for is left out.
	Where map[request.Signal]mapping.Condition
	// Filter only skips files and row groups. Rows and Cache are those of a scan of all the table's files.
	// Each may be nil.
	Filter expr.Expr
	Rows   *roaring64.Bitmap
	Cache  *scanner.Cache
	// Batch, above zero, is the most records in a request.
	Batch int
	Send  func(context.Context, *request.Request) error
	// Progress, if set, is told of the bytes of files read.
	Progress table.Progress
}

// Run returns the number of records sent.
func (e *Export) Run(ctx context.Context) (sent int64, err error) {
	if !e.Table.Schema.HasField(rows.RestoreScopeColumn) {
		return 0, fmt.Errorf("table %s cannot be rebuilt: %w", e.Table.Name, restore.ErrNotRestorable)
	}
	matching, err := e.Match.On(e.Table.Schema)
	if err != nil {
		return 0, fmt.Errorf("table %s: %w", e.Table.Name, err)
	}
	r := run{Export: e, rebuilder: restore.NewRebuilder()}
	scan := scanner.Scan{
		Files: e.Table.Files, Columns: e.Table.FileColumns(),
		Period: e.Period, Where: expr.And(expr.Hint(e.Filter), matching), Rows: e.Rows, Cache: e.Cache,
		Progress: e.Progress,
	}
	for f, read := range scanner.EachFile(ctx, e.Table, scan) {
		err := read(func(batch arrow.RecordBatch, live []int32) error { return r.add(ctx, f, batch, live) })
		if err != nil {
			return r.sent, err
		}
	}
	err = r.flush(ctx)
	return r.sent, err
}

type run struct {
	*Export
	rebuilder *restore.Rebuilder
	sent      int64
}

func (r *run) add(ctx context.Context, from table.File, batch arrow.RecordBatch, live []int32) error {
	r.rebuilder.Use(batch)
	for _, row := range live {
		if err := r.rebuilder.Add(int(row)); err != nil {
			return fmt.Errorf("a row of %s cannot be rebuilt: %w", from.Key, err)
		}
		if !r.collectedEnough() {
			continue
		}
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) collectedEnough() bool {
	c := r.rebuilder.Collected
	// The largest is left out, or one that passes the bound by itself would end the round at every row.
	if c.LargeBytes-c.Largest >= mostSharedBytes {
		return true
	}
	fillsRequest := c.Records >= requestRecords || c.Bytes >= requestBytes
	return fillsRequest && c.Bytes >= min(recordsToShared*c.LargeBytes, mostRecordBytes)
}

func (r *run) flush(ctx context.Context) error {
	for _, rebuilt := range r.rebuilder.Take() {
		if len(r.Where) > 0 {
			condition := r.Where[rebuilt.Signal]
			rebuilt = rebuilt.Filter(func(record *request.Record) bool {
				if condition == nil {
					return false
				}
				holds, err := condition(record)
				return holds && err == nil
			})
		}
		for part := range split(rebuilt, r.Batch) {
			if err := r.Send(ctx, part); err != nil {
				return err
			}
			r.sent += int64(part.Records())
		}
	}
	return nil
}
