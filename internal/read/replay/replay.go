// Package replay streams a table's records back out as OTLP, to a file or an endpoint.
package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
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
	Table  *lake.Table
	Period lake.Period
	// Where, if not empty, picks records. A signal that it has no condition for is left out.
	Where map[request.Signal]mapping.Condition
	// Prepare, if set, may exclude rows of each file before it is read.
	Prepare func(*lake.File) error
	// Batch, above zero, is the most records in a request.
	Batch int
	Send  func(context.Context, *request.Request) error
	// Progress, if set, is told of the bytes of files read.
	Progress func(done, total int64)
}

// Run returns the number of records sent.
func (e *Export) Run(ctx context.Context) (sent int64, err error) {
	if !e.Table.Schema.HasField(rows.RestoreScopeColumn) {
		return 0, fmt.Errorf("table %s cannot be rebuilt: %w", e.Table.Name, restore.ErrNotRestorable)
	}
	r := run{Export: e, rebuilder: restore.NewRebuilder()}
	files := e.Table.Within(e.Period)
	var done, total int64
	for _, f := range files {
		total += f.Size
	}
	for _, f := range files {
		if err := r.file(ctx, f); err != nil {
			return r.sent, err
		}
		if done += f.Size; e.Progress != nil {
			e.Progress(done, total)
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

func (r *run) file(ctx context.Context, f lake.File) error {
	if r.Prepare != nil {
		if err := r.Prepare(&f); err != nil {
			return err
		}
	}
	return r.Table.Scan(ctx, f, lake.Without(r.Table.Schema, r.Table.Partitions), nil, func(batch arrow.RecordBatch, live []int32) error {
		r.rebuilder.Use(batch)
		times := vector.Named(batch, "otel_timestamp")
		for _, row := range live {
			if micros, ok := vector.Int(times, int(row)); ok && !r.Period.Overlaps(time.UnixMicro(micros), time.UnixMicro(micros)) {
				continue
			}
			if err := r.rebuilder.Add(int(row)); err != nil {
				return fmt.Errorf("a row of %s cannot be rebuilt: %w", f.Key, err)
			}
			if r.collectedEnough() {
				if err := r.flush(ctx); err != nil {
					return err
				}
			}
		}
		return nil
	})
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
