package lake

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// At most this many files, and this many bytes of them, are fetched ahead of the one being read.
const filesAhead, fileBytesAhead = 16, 32 << 20

// OpenFile reads a file's footer.
func (t *Table) OpenFile(ctx context.Context, f File) (*datafile.Reader, error) {
	reader, err := datafile.Open(store.RandomAccess(ctx, t.Store, f.Key, f.Size))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Store.URL(f.Key), err)
	}
	return reader, nil
}

// Visit receives a batch, and the numbers of its rows that are not deleted.
// Both last only for the call, and it may reorder or cut the numbers.
// Strings may come as dictionary arrays; see datafile.Reader.Scan.
type Visit func(batch arrow.RecordBatch, live []int32) error

// ReadRows visits the rows of one file of a scan. Call it at most once, before the scan moves on.
type ReadRows func(visit Visit) error

// ScanFiles reads the wanted columns of files, partition columns included. Match may be nil.
// It yields each file in order, with the function that reads it. A file that cannot be read
// stops no other.
//
// The loop's body runs on the caller's goroutine, and does the decoding. Meanwhile other
// goroutines fetch ahead, in bounded memory: the next files' footers and first bytes, and
// the next pieces of this one. They have all ended when the loop has.
func (t *Table) ScanFiles(
	ctx context.Context, files []File, want *arrow.Schema, match *datafile.Match,
) iter.Seq2[File, ReadRows] {
	return func(yield func(File, ReadRows) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()

		var queue []*fileScan
		var queuedBytes int64
		for waiting := files; len(waiting) > 0 || len(queue) > 0; {
			for len(waiting) > 0 && len(queue) < filesAhead && queuedBytes+firstBytes(waiting[0]) <= fileBytesAhead {
				s := &fileScan{table: t, file: waiting[0], want: want, match: match, opened: make(chan struct{})}
				s.source = newPieceReader(ctx, t.Store, s.file, &workers)
				workers.Go(func() { s.openAhead(ctx) })
				queue = append(queue, s)
				queuedBytes += firstBytes(s.file)
				waiting = waiting[1:]
			}
			s := queue[0]
			queue = slices.Delete(queue, 0, 1)
			queuedBytes -= firstBytes(s.file)
			if !yield(s.file, func(visit Visit) error { return s.read(ctx, visit) }) {
				return
			}
		}
	}
}

// firstBytes is how much of a file is fetched before its turn comes.
func firstBytes(f File) int64 { return min(f.Size, pieceSize) }

// Scan is ScanFiles for one file.
func (t *Table) Scan(ctx context.Context, f File, want *arrow.Schema, match *datafile.Match, visit Visit) (err error) {
	for _, read := range t.ScanFiles(ctx, []File{f}, want, match) {
		err = read(visit)
	}
	return err
}

// fileScan is one file of a scan. A goroutine opens it, and then hands it to the scan's caller.
type fileScan struct {
	table  *Table
	file   File
	want   *arrow.Schema
	match  *datafile.Match
	source *pieceReader

	opened  chan struct{} // closed once the fields below are set
	reader  *datafile.Reader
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
	// A small file is fetched in one request when most of it is wanted.
	whole := s.file.Size <= pieceSize && s.match == nil && 2*s.want.NumFields() > s.table.Schema.NumFields()
	if whole {
		s.reader, err = s.openWhole(ctx)
	} else {
		s.reader, err = datafile.Open(s.source)
	}
	if err != nil {
		return err
	}
	s.deleted = roaring64.New()
	if s.file.DeletionVector != nil {
		s.deleted, err = s.file.DeletionVector.Read(ctx, s.table.Store)
		if err != nil {
			return err
		}
	}
	if s.file.Excluded != nil {
		s.deleted.Or(s.file.Excluded)
	}
	s.groups, err = s.reader.RowGroups(s.want, s.match)
	if err == nil && !whole {
		s.source.plan(s.groups)
	}
	return err
}

func (s *fileScan) openWhole(ctx context.Context) (*datafile.Reader, error) {
	data, err := store.Get(ctx, s.table.Store, s.file.Key)
	if err != nil {
		return nil, err
	}
	return datafile.Open(bytes.NewReader(data))
}

// read names the file in its errors, except in those that come from visit.
func (s *fileScan) read(ctx context.Context, visit Visit) error {
	<-s.opened
	if s.err != nil {
		return fmt.Errorf("%s: %w", s.source.url, s.err)
	}
	var live []int32
	var visitErr error
	visitLive := func(batch arrow.RecordBatch, firstRow int64) error {
		batch, err := s.table.withPartitions(batch, s.file)
		if err != nil {
			return err
		}
		live = vector.Sequence(live, int(batch.NumRows()))
		if !s.deleted.IsEmpty() {
			isDeleted := func(row int32) bool { return s.deleted.Contains(uint64(firstRow) + uint64(row)) }
			live = slices.DeleteFunc(live, isDeleted)
		}
		visitErr = visit(batch, live)
		return visitErr
	}
	for _, group := range s.groups {
		err := s.reader.ScanGroup(ctx, group, s.want, visitLive)
		if visitErr != nil {
			return err
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.source.url, err)
		}
		s.source.release(group)
	}
	return nil
}

func (t *Table) withPartitions(batch arrow.RecordBatch, f File) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, name := range t.Partitions {
		at := batch.Schema().FieldIndices(name)
		if len(at) == 0 || f.Partition(name) == "" {
			continue
		}
		b := array.NewBuilder(memory.DefaultAllocator, columns[at[0]].DataType())
		if err := b.AppendValueFromString(f.Partition(name)); err != nil {
			return nil, fmt.Errorf("partition value of %s: %w", name, err)
		}
		repeated := b.NewArray()
		for int64(repeated.Len()) < batch.NumRows() {
			var err error
			if repeated, err = array.Concatenate([]arrow.Array{repeated, repeated}, memory.DefaultAllocator); err != nil {
				return nil, err
			}
		}
		columns[at[0]] = array.NewSlice(repeated, 0, batch.NumRows())
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows()), nil
}
