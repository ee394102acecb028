package scanner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/table"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// fileScan is one file of a scan. A goroutine opens it, and then hands it to the scan's caller.
type fileScan struct {
	*Scanner
	place      int // in Files
	file       table.File
	source     *pieceReader
	whole      bool  // it is fetched in one request, or not at all
	firstBytes int64 // what was fetched of its rows before its turn came

	// These begin as the Scanner's, and hide its sieve and rest. If sifting is not worth while, plan moves the sieve
	// into the rest, and adds its columns.
	columns     *arrow.Schema
	sieve, rest expr.Expr

	opened  chan struct{}          // closed once the fields below are set
	content parquet.ReaderAtSeeker // the source, or the whole file in memory
	reader  *datafile.Reader       // nil if the file need not be fetched
	joined  bool
	answers index.Answers
	groups  []datafile.RowGroup
	deleted *roaring64.Bitmap
	err     error

	sifted chan struct{}                // if it is sifted on a goroutine of its own, closed once that is done
	passed map[datafile.RowGroup][]byte // a bit for each row that the sieve has passed
}

func (s *Scanner) newFileScan(place int) *fileScan {
	f := s.Files[place]
	mostIsWanted := 2*s.Columns.NumFields() > s.from.Schema.NumFields() || s.Gap >= f.Size
	wantsAllRows := !expr.Prunes(s.wanted) && s.sieve == nil && s.Rows == nil
	return &fileScan{
		Scanner: s, place: place, file: f, source: s.newPieceReader(f), opened: make(chan struct{}),
		columns: s.Columns, sieve: s.sieve, rest: s.rest,
		whole: datafile.TailStart(f.Size) == 0 || f.Size <= PieceSize && mostIsWanted && wantsAllRows,
	}
}

// openBytes is about the memory that the file takes once it is open.
func (s *fileScan) openBytes() int64 {
	if s.whole {
		return s.file.Size
	}
	const parsedFooter = 4 // times its size in the file
	return parsedFooter * (s.file.Size - datafile.TailStart(s.file.Size))
}

func (s *fileScan) open() {
	defer close(s.opened)
	chance.Yield(s.ctx, "open "+s.source.url)
	s.err = s.plan()
}

// plan finds out which row groups to read, and which bytes they need.
func (s *fileScan) plan() (err error) {
	if s.file.Fault != nil { // It might open now, but the snapshot lacks its columns, and its rows would lose them.
		return s.file.Fault
	}
	s.deleted, err = deletedRows(s.ctx, s.from, s.file)
	if err != nil {
		return err
	}
	if s.sieve == nil && !s.hasFileColumn(s.Columns) {
		if rows := s.file.Stats().NumRecords; rows != nil {
			s.groups = unreadGroups(*rows)
			return nil
		}
	}
	// With the layout from the table, the index can spare the footer.
	layout := index.Parse(s.file.Index, s.file.Size)
	if mayMatch, err := s.askIndex(layout); !mayMatch {
		return err
	}
	if err := s.readFooter(); err != nil {
		return err
	}
	if layout == nil || layout.Groups != s.reader.Groups() {
		if mayMatch, err := s.askIndex(s.reader.Index()); !mayMatch {
			return err
		}
	}
	s.groups, err = s.pickGroups()
	s.joined = s.mayJoin()
	if s.sieve != nil && s.isNarrowed() {
		s.columns = withColumns(s.columns, table.Only(s.from.Schema, expr.Columns(s.sieve)...))
		s.sieve, s.rest = nil, expr.And(s.sieve, s.rest)
	}
	switch {
	case err != nil, s.joined:
	case s.sieve == nil:
		s.expect(s.chunks(s.groups, s.columns), pieceBytesAhead)
	case s.whole:
		return s.sift()
	}
	return err
}

// awaitsSifting reports whether an opened file has row groups that the sieve has yet to see.
func (s *fileScan) awaitsSifting() bool {
	return s.sieve != nil && !s.whole && s.err == nil && len(s.groups) > 0
}

func (s *fileScan) hasFileColumn(columns *arrow.Schema) bool {
	return slices.ContainsFunc(columns.Fields(), func(f arrow.Field) bool {
		return f.Name != table.RowID.Name && !slices.Contains(s.from.Partitions, f.Name)
	})
}

// unreadGroups stand for the rows of a file that is not fetched, such as for a count.
func unreadGroups(rows int64) (groups []datafile.RowGroup) {
	const most = 32 << 10
	for first := int64(0); first < rows; first += most {
		groups = append(groups, datafile.RowGroup{FirstRow: first, Rows: min(most, rows-first)})
	}
	return groups
}

func (s *fileScan) readFooter() (err error) {
	s.content = s.source
	if s.whole {
		data := make([]byte, s.file.Size)
		if _, err := s.source.SectionReader.ReadAt(data, 0); err != nil {
			return err
		}
		s.content = bytes.NewReader(data)
	}
	s.reader, err = datafile.Open(s.content)
	return err
}

func (s *fileScan) chunks(groups []datafile.RowGroup, columns *arrow.Schema) (chunks []datafile.Range) {
	for _, group := range groups {
		chunks = append(chunks, s.reader.Chunks(group, columns)...)
	}
	return chunks
}

// expect tells the source which bytes the file's reader will ask for next. That has the tail already.
func (s *fileScan) expect(ranges []datafile.Range, bytesAhead int64) {
	s.expectUpTo(datafile.TailStart(s.file.Size), ranges, bytesAhead)
}

func (s *fileScan) expectUpTo(end int64, ranges []datafile.Range, bytesAhead int64) {
	ranges = slices.DeleteFunc(ranges, func(r datafile.Range) bool { return s.whole || r.Start >= end })
	for i := range ranges {
		ranges[i].End = min(ranges[i].End, end)
	}
	s.source.plan(ranges, cmp.Or(s.Gap, joinedGap), bytesAhead)
}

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
	var live []int32
	var visitErr error
	for _, group := range s.groups {
		err := s.readGroup(group, s.columns, func(batch arrow.RecordBatch, firstRow int64) error {
			batch, err := s.complete(batch, firstRow)
			if err != nil {
				return err
			}
			live = s.liveRows(s.passedRows(live, group, firstRow, batch.NumRows()), batch, firstRow)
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

func (s *fileScan) readGroup(group datafile.RowGroup, columns *arrow.Schema, visit datafile.Visit) error {
	if s.reader != nil {
		defer s.source.release(s.reader.Chunks(group, columns)...)
		return s.reader.ScanGroup(s.ctx, group, columns, visit)
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	var nulls []arrow.Array
	for _, field := range columns.Fields() {
		nulls = append(nulls, array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, int(group.Rows)))
	}
	return visit(array.NewRecordBatch(columns, nulls, group.Rows), group.FirstRow)
}

// liveRows returns those of some rows of a batch that the scan gives.
func (s *fileScan) liveRows(live []int32, batch arrow.RecordBatch, firstRow int64) []int32 {
	if !s.deleted.IsEmpty() {
		live = slices.DeleteFunc(live, func(row int32) bool {
			return s.deleted.Contains(uint64(firstRow) + uint64(row))
		})
	}
	if s.Rows != nil {
		firstID := table.JoinRowID(s.place, firstRow)
		live = slices.DeleteFunc(live, func(row int32) bool { return !s.Rows.Contains(firstID + uint64(row)) })
	}
	return expr.Select(s.rest, batch, live)
}

// complete fills the columns of a batch that are in no file: those of the partition, and RowID.
func (s *fileScan) complete(batch arrow.RecordBatch, firstRow int64) (_ arrow.RecordBatch, err error) {
	columns, fields := slices.Clone(batch.Columns()), batch.Schema().Fields()
	for i, field := range fields {
		if field.Name == table.RowID.Name {
			columns[i] = countFrom(int64(table.JoinRowID(s.place, firstRow)), batch.NumRows())
		}
		if value := s.file.Partition(field.Name); value != "" && slices.Contains(s.from.Partitions, field.Name) {
			// A file that has the column too may give it as a dictionary.
			fields[i] = table.Only(s.from.Schema, field.Name).Field(0)
			columns[i], err = repeat(fields[i].Type, value, batch.NumRows())
		}
		if err != nil {
			return nil, fmt.Errorf("partition value of %s: %w", field.Name, err)
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows()), nil
}

func countFrom(first, count int64) arrow.Array {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(numbers))}
	return array.MakeFromData(array.NewData(vector.Long, len(numbers), buffers, nil, 0, 0))
}

func repeat(t arrow.DataType, value string, count int64) (arrow.Array, error) {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	err := delta.AppendPartitionValue(b, value)
	repeated := b.NewArray()
	for err == nil && int64(repeated.Len()) < count {
		repeated, err = array.Concatenate([]arrow.Array{repeated, repeated}, memory.DefaultAllocator)
	}
	if err != nil {
		return nil, err
	}
	return array.NewSlice(repeated, 0, count), nil
}

// deletedRows returns the numbers of a file's deleted rows.
func deletedRows(ctx context.Context, s *table.Snapshot, f table.File) (deleted *roaring64.Bitmap, err error) {
	deleted = roaring64.New()
	if f.Deletions != nil {
		deleted, err = f.Deletions.Read(ctx, s.Store)
	}
	if err == nil && f.Dropped != nil {
		deleted.Or(f.Dropped)
	}
	return deleted, err
}
