package ingest

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Committer takes one table's rows to their commits. A collector's workers, imports and
// observers all commit through it. It is for one goroutine.
type Committer struct {
	Name  string // the table's; needed only to write several batches at once
	Sink  table.Sink
	Retry table.Retry

	pending table.PendingCommit
}

// Write adds rows to the next commit, all of whose rows must be of one ingest day.
// It encodes the batches side by side.
func (c *Committer) Write(ctx context.Context, ingested vector.Day, batches ...arrow.RecordBatch) error {
	if c.pending == nil {
		c.pending = c.Sink.Begin(ingested, c.Retry)
	}
	return sideBySide(ctx, c.Name+" writes", batches, func(batch arrow.RecordBatch) error {
		return c.pending.Write(ctx, batch)
	})
}

// Due reports whether what was written should be committed at the next chance.
func (c *Committer) Due() bool { return c.pending != nil && c.pending.Due() }

// Commit lands what was written, and moves the writer's position. With no rows, only a Delta table's position moves.
// Whatever comes of it, the next Write starts afresh. After a success, call the sink's AfterCommit.
func (c *Committer) Commit(ctx context.Context, step table.Step) (table.Receipt, error) {
	defer c.Discard()
	if c.pending == nil {
		c.pending = c.Sink.Begin(table.NoDay, c.Retry)
	}
	return c.pending.Commit(ctx, step)
}

// Discard forgets what was written.
func (c *Committer) Discard() { c.pending = nil }
