package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Scan says what to read from a snapshot.
type Scan struct {
	// Files are those to read. Within picks the ones that a period needs.
	Files []File
	// Columns may include partition columns. Nil is all of them.
	Columns *arrow.Schema
	// Period, if set, leaves out the rows whose event time lies outside it.
	// The columns that tell that time are read too, after the others.
	Period Period
	// Match, if set, leaves out the row groups that cannot hold a value.
	Match *datafile.Match
	// Exclude, if set, returns the numbers of further rows to leave out, just before a file is read.
	Exclude func(File) (*roaring64.Bitmap, error)
	// Progress is told how many bytes of the files have been read.
	Progress Progress

	// joinTo, if set, is given the files that it can take without decoding. Their rows are not visited.
	joinTo *datafile.Writer
	// gap, if set, takes the place of joinedGap.
	gap int64
}

// Visit receives a batch, and the numbers of its rows that the scan wants.
// Both last only for the call, and it may reorder or cut the numbers.
// Strings may come as dictionary arrays; see datafile.Reader.Scan.
type Visit func(batch arrow.RecordBatch, live []int32) error

// ReadRows visits the rows of one file of a scan. Call it at most once, before the scan moves on.
type ReadRows func(visit Visit) error

// At most this many files, and this many bytes of them, are fetched ahead of the one being read.
const filesAhead, fileBytesAhead = 16, 32 << 20

// Scan yields each file in order, with the function that reads it. A file that cannot be read stops no other.
//
// The loop's body runs on the caller's goroutine, and does the decoding. Meanwhile other
// goroutines fetch ahead, in bounded memory: the next files' footers and first bytes, and
// the next pieces of this one. They have all ended when the loop has.
func (s *Snapshot) Scan(ctx context.Context, scan Scan) iter.Seq2[File, ReadRows] {
	scan.Columns = cmp.Or(scan.Columns, s.Schema)
	var times []role.TimeSource
	if scan.Period != (Period{}) {
		times = role.TimeSources(s.Schema)
		scan.Columns = s.withTimes(scan.Columns, times)
	}
	return func(yield func(File, ReadRows) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()

		var queue []*fileScan
		var queuedBytes, done int64
		waiting, total := scan.Files, SizeOf(scan.Files)
		for len(waiting) > 0 || len(queue) > 0 {
			for len(waiting) > 0 && len(queue) < filesAhead && queuedBytes+firstBytes(waiting[0]) <= fileBytesAhead {
				next := &fileScan{Scan: &scan, from: s, file: waiting[0], times: times, opened: make(chan struct{})}
				next.source = newPieceReader(ctx, s.Store, next.file, &workers)
				workers.Go(func() { next.openAhead(ctx) })
				queue, waiting = append(queue, next), waiting[1:]
				queuedBytes += firstBytes(next.file)
			}
			current := queue[0]
			queue = slices.Delete(queue, 0, 1)
			queuedBytes -= firstBytes(current.file)
			if !yield(current.file, func(visit Visit) error { return current.read(ctx, visit) }) {
				return
			}
			done += current.file.Size
			scan.Progress.Tell(done, total)
		}
	}
}

// EachBatch is Scan for a reader that does not care which file a batch is from. It stops at the first error.
func (s *Snapshot) EachBatch(ctx context.Context, scan Scan, visit Visit) error {
	for _, read := range s.Scan(ctx, scan) {
		if err := read(visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) withTimes(columns *arrow.Schema, times []role.TimeSource) *arrow.Schema {
	fields := columns.Fields()
	for _, source := range times {
		for _, field := range Only(s.Schema, source.Name, source.OnlyWith).Fields() {
			if !slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == field.Name }) {
				fields = append(fields, field)
			}
		}
	}
	return arrow.NewSchema(fields, nil)
}

// firstBytes is how much of a file is fetched before its turn comes.
func firstBytes(f File) int64 { return min(f.Size, pieceSize) }

// fileScan is one file of a scan. A goroutine opens it, and then hands it to the scan's caller.
type fileScan struct {
	*Scan
	from   *Snapshot
	file   File
	times  []role.TimeSource // empty unless the scan has a period
	source *pieceReader

	opened  chan struct{}          // closed once the fields below are set
	content parquet.ReaderAtSeeker // the source, or the whole file in memory
	reader  *datafile.Reader
	joined  bool
	groups  []datafile.RowGroup
	deleted *roaring64.Bitmap
	err     error
}

func (s *fileScan) openAhead(ctx context.Context) {
	defer close(s.opened)
	chance.Yield(ctx, "open "+s.source.url)
	s.err = s.open(ctx)
}

func (s *fileScan) open(ctx context.Context) (err error) {
	if s.file.Fault != nil { // It might open now, but the snapshot lacks its columns, and its rows would lose them.
		return s.file.Fault
	}
	// A small file is fetched in one request when most of it is wanted.
	mostIsWanted := 2*s.Columns.NumFields() > s.from.Schema.NumFields() || s.gap >= s.file.Size
	whole := s.file.Size <= pieceSize && s.Match == nil && mostIsWanted
	s.content = s.source
	if whole {
		data, err := store.Get(ctx, s.from.Store, s.file.Key)
		if err != nil {
			return err
		}
		s.content = bytes.NewReader(data)
	}
	s.reader, err = datafile.Open(s.content)
	if err != nil {
		return err
	}
	s.deleted, err = s.from.Deleted(ctx, s.file)
	if err != nil {
		return err
	}
	s.groups, err = s.reader.RowGroups(s.Columns, s.Match)
	if err != nil {
		return err
	}
	s.joined = s.mayJoin()
	if s.joined {
		s.groups = []datafile.RowGroup{{Chunks: []datafile.Range{s.reader.Body()}}}
	}
	if !whole {
		s.source.plan(s.groups, cmp.Or(s.gap, joinedGap))
	}
	return nil
}

// read names the file in its errors, except in those that come from the caller's functions.
func (s *fileScan) read(ctx context.Context, visit Visit) error {
	<-s.opened
	if s.err != nil {
		return fmt.Errorf("%s: %w", s.source.url, s.err)
	}
	if s.joined {
		return s.join()
	}
	if s.Exclude != nil {
		excluded, err := s.Exclude(s.file)
		if err != nil {
			return err
		}
		s.deleted.Or(excluded)
	}
	var live []int32
	var visitErr error
	visitLive := func(batch arrow.RecordBatch, firstRow int64) error {
		batch, err := s.withPartitions(batch)
		if err != nil {
			return err
		}
		live = vector.Sequence(live, int(batch.NumRows()))
		if !s.deleted.IsEmpty() {
			isDeleted := func(row int32) bool { return s.deleted.Contains(uint64(firstRow + int64(row))) }
			live = slices.DeleteFunc(live, isDeleted)
		}
		if len(s.times) > 0 {
			live = slices.DeleteFunc(live, s.Period.excludes(batch, s.times))
		}
		visitErr = visit(batch, live)
		return visitErr
	}
	for _, group := range s.groups {
		err := s.reader.ScanGroup(ctx, group, s.Columns, visitLive)
		if visitErr != nil {
			return err
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.source.url, err)
		}
		s.source.release(group.Chunks...)
	}
	return nil
}

// withPartitions fills the partition columns of a batch, which the file does not have.
func (s *fileScan) withPartitions(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, name := range s.from.Partitions {
		at, value := batch.Schema().FieldIndices(name), s.file.Partition(name)
		if len(at) == 0 || value == "" {
			continue
		}
		b := array.NewBuilder(memory.DefaultAllocator, columns[at[0]].DataType())
		err := b.AppendValueFromString(value)
		repeated := b.NewArray()
		for err == nil && int64(repeated.Len()) < batch.NumRows() {
			repeated, err = array.Concatenate([]arrow.Array{repeated, repeated}, memory.DefaultAllocator)
		}
		if err != nil {
			return nil, fmt.Errorf("partition value of %s: %w", name, err)
		}
		columns[at[0]] = array.NewSlice(repeated, 0, batch.NumRows())
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows()), nil
}
