package records

import (
	"cmp"
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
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

// NewPlace makes one again of its Time, File and Row.
func NewPlace(t time.Time, file int, row int64) Place { return Place{t, file, row} }

// File counts the table's files that were written before its own.
func (a Place) File() int { return a.file }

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
		if row, isRead := table.FirstRow(batch); isRead {
			start.row = row
		}
		err := visit(batch, live, start)
		start.row += batch.NumRows()
		return err
	}
}

// EachAt reads a field of the records at some places, which differ and are from scans that have read table.RowID.
// It visits them in any order, each with its number among the places.
func EachAt[T any](ctx context.Context, t Table, places []Place, field Field[T], visit func(int, T) error) error {
	rows, numbers := roaring64.New(), map[uint64]int{}
	for i, at := range places {
		id := table.JoinRowID(at.file, at.row)
		rows.Add(id)
		numbers[id] = i
	}
	scan := scanner.Scan{Files: t.Files, Columns: t.Only(field.Columns, []string{table.RowID.Name}), Rows: rows}
	return t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		valueOf := field.Over(batch)
		first, _ := table.FirstRowID(batch)
		for _, row := range live {
			if err := visit(numbers[first+uint64(row)], valueOf(int(row))); err != nil {
				return err
			}
		}
		return nil
	})
}
