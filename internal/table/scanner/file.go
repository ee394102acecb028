package scanner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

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

	opened  chan struct{}          // closed once the fields below are set
	content parquet.ReaderAtSeeker // the source, or the whole file in memory
	reader  *datafile.Reader       // nil if the file need not be fetched
	joined  bool
	groups  []datafile.RowGroup
	deleted *roaring64.Bitmap
	err     error
}

func (s *Scanner) newFileScan(place int) *fileScan {
	f := s.Files[place]
	mostIsWanted := 2*s.Columns.NumFields() > s.from.Schema.NumFields() || s.Gap >= f.Size
	wantsAllRows := !expr.Prunes(s.Where) && s.Rows == nil
	return &fileScan{
		Scanner: s, place: place, file: f, source: s.newPieceReader(f), opened: make(chan struct{}),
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
	if !s.wantsFileColumn() {
		if rows := s.file.Stats().NumRecords; rows != nil {
			s.groups = unreadGroups(*rows)
			return nil
		}
	}
	if err := s.readFooter(); err != nil {
		return err
	}
	s.groups, err = s.pickGroups()
	if err != nil {
		return err
	}
	s.joined = s.mayJoin()
	if s.joined {
		s.expect([]datafile.Range{s.reader.Body()}, pieceBytesAhead)
	} else {
		s.expect(s.chunks(s.groups, s.Columns), pieceBytesAhead)
	}
	return nil
}

func (s *fileScan) wantsFileColumn() bool {
	return slices.ContainsFunc(s.Columns.Fields(), func(f arrow.Field) bool {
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

// expect tells the source which bytes will be read next.
func (s *fileScan) expect(ranges []datafile.Range, bytesAhead int64) {
	if s.whole {
		return
	}
	// The tail came with the footer. Only a join reads past the footer's reader.
	if tail := datafile.TailStart(s.file.Size); !s.joined {
		ranges = slices.DeleteFunc(ranges, func(r datafile.Range) bool { return r.Start >= tail })
		for i := range ranges {
			ranges[i].End = min(ranges[i].End, tail)
		}
	}
	s.source.plan(ranges, cmp.Or(s.Gap, joinedGap), bytesAhead)
}

// read names the file in its errors, except in those that come from visit.
func (s *fileScan) read(visit table.Visit) error {
	<-s.opened
	if s.err != nil {
		return explain(s.ctx, s.from, s.file, s.err)
	}
	if s.joined {
		return s.join()
	}
	var live []int32
	var visitErr error
	visitLive := func(batch arrow.RecordBatch, firstRow int64) error {
		batch, err := s.complete(batch, firstRow)
		if err != nil {
			return err
		}
		live = s.liveRows(live, batch, firstRow)
		visitErr = visit(batch, live)
		return visitErr
	}
	for _, group := range s.groups {
		err := s.readGroup(group, s.Columns, visitLive)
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

func (s *fileScan) liveRows(reuse []int32, batch arrow.RecordBatch, firstRow int64) []int32 {
	live := vector.Sequence(reuse, int(batch.NumRows()))
	if !s.deleted.IsEmpty() {
		live = slices.DeleteFunc(live, func(row int32) bool {
			return s.deleted.Contains(uint64(firstRow) + uint64(row))
		})
	}
	if s.Rows != nil {
		firstID := table.JoinRowID(s.place, firstRow)
		live = slices.DeleteFunc(live, func(row int32) bool { return !s.Rows.Contains(firstID + uint64(row)) })
	}
	return expr.Select(s.Where, batch, live)
}

// complete fills the columns of a batch that are in no file: those of the partition, and RowID.
func (s *fileScan) complete(batch arrow.RecordBatch, firstRow int64) (_ arrow.RecordBatch, err error) {
	columns, fields := slices.Clone(batch.Columns()), batch.Schema().Fields()
	for i, field := range fields {
		if field.Name == table.RowID.Name {
			columns[i] = countFrom(int64(table.JoinRowID(s.place, firstRow)), batch.NumRows())
		}
		if value := s.file.Partition(field.Name); value != "" && slices.Contains(s.from.Partitions, field.Name) {
			fields[i] = s.Columns.Field(i) // A file that has the column too may give it as a dictionary.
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
