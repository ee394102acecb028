package scanner

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// mayJoin reports whether the scan wants this file's row groups as they are. Only our own files
// qualify, since the statistics in their footers are known to be true.
func (s *fileScan) mayJoin() bool {
	return s.JoinTo != nil && s.file.IngestDay != table.NoDay && s.deleted.IsEmpty() && s.allowed == nil &&
		s.reader.Rows() >= table.LargeGroupRows*int64(s.reader.Groups()) && s.JoinTo.CanJoin(s.reader)
}

// join copies the file's body, and lets go of each piece once it is written.
func (s *fileScan) join() error {
	if err := s.indexGroups(); err != nil {
		return err
	}
	body := s.reader.Body()
	s.expectUpTo(s.file.Size, []datafile.Range{body}, pieceBytesAhead)
	return s.JoinTo.Join(s.reader, &bodyReader{from: s.content, pieces: s.source, offset: body.Start})
}

// indexGroups decodes the columns that the joined file's index has.
func (s *fileScan) indexGroups() error {
	columns := table.Only(s.from.Schema, s.JoinTo.Format().IndexedColumns()...)
	if columns.NumFields() == 0 {
		return nil
	}
	s.expect(s.chunks(s.groups, columns), pieceBytesAhead)
	s.reader.Lends = true
	for _, group := range s.groups {
		terms := s.JoinTo.Format().NewTerms()
		err := s.readGroup(group, columns, nil, func(batch arrow.RecordBatch, rows []int32) error {
			terms.Add(batch, rows)
			return nil
		})
		if err != nil {
			return err
		}
		s.JoinTo.AddTerms(terms)
	}
	return nil
}

// bodyReader reads a file in order, from memory if it is there.
type bodyReader struct {
	from   io.ReaderAt
	pieces *pieceReader
	offset int64
}

func (r *bodyReader) Read(into []byte) (int, error) {
	n, err := r.from.ReadAt(into, r.offset)
	r.offset += int64(n)
	r.pieces.release(datafile.Range{End: r.offset})
	return n, err
}
