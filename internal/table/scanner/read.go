package scanner

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// read names the file in its errors, except in those that come from visit.
func (s *fileScan) read(visit table.Visit) error {
	<-s.opened
	if s.sifted != nil {
		<-s.sifted
	}
	if s.err == nil && s.joined {
		s.err, s.groups = s.join(), nil
	}
	if s.err != nil {
		return explain(s.ctx, s.from, s.file, s.err)
	}
	if s.reader != nil {
		s.reader.Lends = s.Borrows
	}
	var visitErr error
	for _, group := range s.groups {
		err := s.readGroup(group, s.columns, s.filters(group), func(batch arrow.RecordBatch, live []int32) error {
			visitErr = visit(batch, live)
			return visitErr
		})
		if visitErr != nil {
			return err
		}
		if err != nil {
			return explain(s.ctx, s.from, s.file, err)
		}
	}
	return nil
}

// readGroup visits the rows that pass some filters, in complete batches.
func (s *fileScan) readGroup(
	group datafile.RowGroup, columns *arrow.Schema, filters []datafile.Filter, visit table.Visit,
) error {
	completed := func(batch arrow.RecordBatch, firstRow int64, rows []int32) error {
		batch, err := s.complete(batch, firstRow)
		if err != nil {
			return err
		}
		return visit(batch, rows)
	}
	if s.reader != nil {
		defer s.source.release(s.reader.Chunks(group, columns)...)
		return s.reader.ScanGroup(s.ctx, group, columns, filters, completed)
	}
	var nulls []arrow.Array
	for _, field := range columns.Fields() {
		nulls = append(nulls, array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, int(group.Rows)))
	}
	batch, rows := array.NewRecordBatch(columns, nulls, group.Rows), vector.Sequence(nil, int(group.Rows))
	err := s.ctx.Err()
	for i := 0; i < len(filters) && err == nil; i++ {
		rows, err = filters[i].Keep(batch, group.FirstRow, rows)
	}
	if err != nil {
		return err
	}
	return completed(batch, group.FirstRow, rows)
}

// filters leave the rows of a group that the scan gives. Each spares the next the decoding of the others.
func (s *fileScan) filters(group datafile.RowGroup) (filters []datafile.Filter) {
	if s.siftsAhead {
		filters = append(filters, s.passedBySieve(group))
	}
	if !s.deleted.IsEmpty() || s.Rows != nil {
		filters = append(filters, datafile.Filter{Keep: s.keepByNumber})
	}
	if !s.siftsAhead && s.sieve != nil {
		filters = append(filters, s.filterOf(s.sieve))
	}
	if s.rest != nil {
		filters = append(filters, s.filterOf(s.rest))
	}
	if s.allowed != nil {
		filters = append(filters, s.filterOf(s.allowed))
	}
	return filters
}

func (s *fileScan) keepByNumber(_ arrow.RecordBatch, firstRow int64, rows []int32) ([]int32, error) {
	if s.Rows != nil && len(rows) > 0 {
		rows = among(s.Rows, table.JoinRowID(s.place, firstRow), rows)
	}
	if s.deleted.IsEmpty() {
		return rows, nil
	}
	isDeleted := func(row int32) bool { return s.deleted.Contains(uint64(firstRow) + uint64(row)) }
	return slices.DeleteFunc(rows, isDeleted), nil
}

// among returns those of some ascending rows whose ids are wanted. It takes no time for the rows between those.
func among(wanted *roaring64.Bitmap, firstID uint64, rows []int32) []int32 {
	from, to := firstID+uint64(rows[0]), firstID+uint64(rows[len(rows)-1])
	if wanted.Contains(from) && wanted.Rank(to)-wanted.Rank(from) == to-from {
		return rows
	}
	kept, ids := rows[:0], wanted.Iterator()
	for ids.AdvanceIfNeeded(from); len(rows) > 0 && ids.HasNext() && ids.PeekNext() <= to; {
		row, at := int32(ids.Next()-firstID), 0
		if rows[0] < row {
			at, _ = slices.BinarySearch(rows, row)
		}
		if rows = rows[at:]; len(rows) > 0 && rows[0] == row {
			kept, rows = append(kept, row), rows[1:]
		}
	}
	return kept
}

func (s *fileScan) filterOf(condition expr.Expr) datafile.Filter {
	keep := func(batch arrow.RecordBatch, firstRow int64, rows []int32) ([]int32, error) {
		batch, err := s.complete(batch, firstRow)
		if err != nil {
			return nil, err
		}
		return expr.Select(condition, batch, rows), nil
	}
	return datafile.Filter{Columns: expr.Columns(condition), Keep: keep}
}
