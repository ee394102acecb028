package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile/encoding"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Visit receives a batch, and the number of its first row in the file.
type Visit func(batch arrow.RecordBatch, firstRow int64) error

// Scan calls visit with batches that have exactly the wanted columns. A column that the
// file lacks is null.
//
// Strings and bytes that the file keeps in a dictionary come as dictionary arrays with int32
// indices, at any depth. So a column's type may differ from one row group to the next.
// A row group of our own pages comes as one batch.
func (r *Reader) Scan(ctx context.Context, want *arrow.Schema, visit Visit) error {
	for _, group := range r.RowGroups() {
		err := r.ScanGroup(ctx, group, want, nil, func(batch arrow.RecordBatch, firstRow int64, _ []int32) error {
			return visit(batch, firstRow)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Filter is a test of rows. It may be asked about a row twice.
type Filter struct {
	// Columns are those of the wanted ones that it needs.
	Columns []string
	// Keep returns those of some rows that pass, in their order. It may reuse their memory.
	Keep func(batch arrow.RecordBatch, firstRow int64, rows []int32) ([]int32, error)
}

// VisitRows is a Visit that is also given the rows that have passed all filters. Any other row's cells may be null.
type VisitRows func(batch arrow.RecordBatch, firstRow int64, rows []int32) error

// ScanGroup is Scan for the rows of one group that pass some filters. In our own pages, it decodes a column only
// when a filter or the visit needs it, and only for the rows that are then left.
func (r *Reader) ScanGroup(
	ctx context.Context, group RowGroup, want *arrow.Schema, filters []Filter, visit VisitRows,
) (err error) {
	s := groupScan{Reader: r, filters: filters, visit: visit, firstRow: group.FirstRow}
	defer func() {
		if !s.isInCaller { // A panic of the caller's is no damage.
			err = cmp.Or(asDamage(recover()), err)
		}
	}()
	if err = s.readOwnPages(ctx, group.index, want); errors.Is(err, encoding.ErrOther) {
		err = r.readGeneral(ctx, group.index, want, func(batch arrow.RecordBatch) error {
			whole := func(func(string) bool, []int32) (arrow.RecordBatch, error) { return batch, nil }
			return s.pass(batch.NumRows(), whole)
		})
	}
	if err == nil && s.firstRow != group.FirstRow+group.Rows {
		const fault = "damaged Parquet file: row group %d does not hold the rows that the footer states"
		return fmt.Errorf(fault, group.index)
	}
	return err
}

type groupScan struct {
	*Reader
	filters    []Filter
	visit      VisitRows
	firstRow   int64 // of the next batch
	isInCaller bool
}

func (s *groupScan) readOwnPages(ctx context.Context, group int, want *arrow.Schema) error {
	if s.Lends {
		lent := encoding.TakeScratch()
		defer lent.Release()
		s.pages.scratch = lent
		defer func() { s.pages.scratch = nil }()
	}
	own := s.ownGroup(group, want)
	if own == nil {
		return encoding.ErrOther
	}
	return errors.Join(ctx.Err(), s.pass(int64(own.rows), own.batch))
}

// batchSource gives a batch with at least some columns, and in those the cells of at least some rows.
type batchSource func(isAsked func(column string) bool, rows []int32) (arrow.RecordBatch, error)

// pass takes the rows of one batch through the filters, and to the visit.
func (s *groupScan) pass(count int64, source batchSource) error {
	s.allRows = vector.Sequence(s.allRows, int(count))
	rows := s.allRows
	for i := 0; i < len(s.filters) && len(rows) > 0; i++ {
		batch, err := source(func(column string) bool { return slices.Contains(s.filters[i].Columns, column) }, rows)
		if err != nil {
			return err
		}
		s.isInCaller = true
		rows, err = s.filters[i].Keep(batch, s.firstRow, rows)
		if s.isInCaller = false; err != nil {
			return err
		}
	}
	batch, err := source(func(string) bool { return true }, rows)
	if err != nil {
		return err
	}
	s.isInCaller = true
	err = s.visit(batch, s.firstRow, rows)
	s.isInCaller, s.firstRow = false, s.firstRow+count
	return err
}
