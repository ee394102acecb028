package records

import (
	"cmp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Place orders logs by time, and those of the same time as they were written.
// Those from different scans of a table can be compared only if both have read table.RowID.
type Place struct {
	Time time.Time
	file int
	row  int64
}

// Compare is negative if a comes first.
func (a Place) Compare(b Place) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.file, b.file), cmp.Compare(a.row, b.row))
}

// Row counts the rows of its file that a scan has passed before it.
func (a Place) Row() int64 { return a.row }

// Of returns the place of a row of the batch that begins at a.
func (a Place) Of(row int32, t time.Time) Place { return Place{t, a.file, a.row + int64(row)} }

// PlacedVisit is a table.Visit that is also told where its batch begins.
type PlacedVisit func(batch arrow.RecordBatch, live []int32, start Place) error

// In returns what receives the batches of one part.
func (visit PlacedVisit) In(p Part) table.Visit {
	start := Place{file: p.number}
	return func(batch arrow.RecordBatch, live []int32) error {
		if id, isRead := vector.Int(vector.Named(batch, table.RowID.Name), 0); isRead {
			start.row = id & (1<<table.RowBits - 1)
		}
		err := visit(batch, live, start)
		start.row += batch.NumRows()
		return err
	}
}
