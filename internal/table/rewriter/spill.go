package rewriter

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/s2"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile/encoding"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// spill is a temporary file that keeps rows by range, while they wait to be sorted.
type spill struct {
	schema *arrow.Schema
	file   *vfs.Temporary
	size   int64
	pieces [][]datafile.Range // by range: where its rows lie in the file
	rows   []int64            // by range
	// excess is by how many bytes the pieces, before compression, exceed what their batches were allowed.
	excess int64

	// These are kept only during one pass. A range that is too large is spilled again, so several spills may be open.
	packed, compressed []byte
}

// Each piece has its own copy of the values that its rows share with others. For that, a batch's
// pieces are allowed twice its size and this much for each row, which ordinary resources stay within.
const repeatedBytesPerRow = 4 << 10

func newSpill(schema *arrow.Schema) (*spill, error) {
	file, err := vfs.NewTemporary("sort")
	if err != nil {
		return nil, err
	}
	return &spill{schema: schema, file: file}, nil
}

func (s *spill) close() { s.file.Discard() }

// add writes each range's rows of a batch, and empties the lists.
func (s *spill) add(batch arrow.RecordBatch, lists [][]int32) error {
	if s.pieces == nil {
		s.pieces, s.rows = make([][]datafile.Range, len(lists)), make([]int64, len(lists))
	}
	s.excess -= 2 * sizeOf(batch)
	for i, rows := range lists {
		if len(rows) == 0 {
			continue
		}
		s.packed = encoding.Pack(s.packed[:0], batch, rows)
		s.excess += int64(len(s.packed) - len(rows)*repeatedBytesPerRow)
		s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], s.packed)
		if _, err := s.file.Write(s.compressed); err != nil {
			return fmt.Errorf("sorting needs room in the temporary folder, which TMPDIR names: %w", err)
		}
		piece := datafile.Range{Start: s.size, End: s.size + int64(len(s.compressed))}
		s.pieces[i], s.size = append(s.pieces[i], piece), piece.End
		s.rows[i] += int64(len(rows))
		lists[i] = rows[:0]
	}
	return nil
}

func sizeOf(batch arrow.RecordBatch) (bytes int64) {
	for _, column := range batch.Columns() {
		bytes += int64(column.Data().SizeInBytes())
	}
	return bytes
}

func (s *spill) dropBuffers() { s.packed, s.compressed = nil, nil }

// source gives the rows of one range.
func (s *spill) source(i int) rowSource {
	return func(_ *arrow.Schema, visit table.Visit) error {
		defer s.dropBuffers()
		var rows []int32
		for _, piece := range s.pieces[i] {
			batch, err := s.read(piece)
			if err != nil {
				return fmt.Errorf("%s: %w", s.file.Name(), err)
			}
			rows = vector.Sequence(rows, int(batch.NumRows()))
			if err := visit(batch, rows); err != nil {
				return err
			}
		}
		return nil
	}
}

// read returns a batch that lasts until the next call.
func (s *spill) read(piece datafile.Range) (_ arrow.RecordBatch, err error) {
	size := int(piece.End - piece.Start)
	s.compressed = slices.Grow(s.compressed[:0], size)[:size]
	if _, err := s.file.ReadAt(s.compressed, piece.Start); err != nil {
		return nil, err
	}
	s.packed, err = s2.Decode(s.packed[:cap(s.packed)], s.compressed)
	if err != nil {
		return nil, err
	}
	return encoding.Unpack(s.packed, s.schema)
}
