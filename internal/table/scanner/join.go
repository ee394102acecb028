package scanner

import (
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// mayJoin reports whether the scan wants this file's row groups as they are. Only our own files
// qualify, since the statistics in their footers are known to be true.
func (s *fileScan) mayJoin() bool {
	return s.JoinTo != nil && s.file.IngestDay != table.NoDay && s.deleted.IsEmpty() &&
		s.reader.Rows() >= table.LargeGroupRows*int64(s.reader.Groups()) && s.JoinTo.CanJoin(s.reader)
}

// join copies the file's body, and lets go of each piece once it is written.
func (s *fileScan) join() error {
	body := s.reader.Body()
	err := s.JoinTo.Join(s.reader, &bodyReader{from: s.content, pieces: s.source, offset: body.Start})
	if err != nil {
		return explain(s.ctx, s.from, s.file, err)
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
