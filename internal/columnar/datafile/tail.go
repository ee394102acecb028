package datafile

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
)

// cachedTail is a file whose last bytes are in memory. arrow-go reads the footer's
// length and then the footer, which would be two requests to a bucket.
type cachedTail struct {
	parquet.ReaderAtSeeker
	start int64
	tail  *bytes.Reader
}

// tailStart leaves room for a footer, which grows with the row groups and so with the file.
func tailStart(size int64) int64 {
	likelyFooter := min(max(size/512, 64<<10), 1<<20)
	return max(size-likelyFooter, 0)
}

func cacheTail(source parquet.ReaderAtSeeker, size int64) (parquet.ReaderAtSeeker, error) {
	if _, inMemory := source.(*bytes.Reader); inMemory {
		return source, nil
	}
	start := tailStart(size)
	tail := make([]byte, size-start)
	if _, err := io.ReadFull(io.NewSectionReader(source, start, size-start), tail); err != nil {
		return nil, err
	}
	return cachedTail{source, start, bytes.NewReader(tail)}, nil
}

func (c cachedTail) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= c.start {
		return c.tail.ReadAt(p, offset-c.start)
	}
	return c.ReaderAtSeeker.ReadAt(p, offset)
}
