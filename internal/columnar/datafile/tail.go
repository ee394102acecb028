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

// smallFile is the size up to which a second request would cost more than the bytes that it saves.
const smallFile = 128 << 10

// TailStart returns where the bytes begin that Open reads in one go, and never asks for again.
// They leave room for a footer, which grows with the row groups and so with the file.
func TailStart(size int64) int64 {
	if size <= smallFile {
		return 0
	}
	return size - min(max(size/512, 32<<10), 1<<20)
}

func cacheTail(source parquet.ReaderAtSeeker, size int64) (parquet.ReaderAtSeeker, error) {
	if _, inMemory := source.(*bytes.Reader); inMemory {
		return source, nil
	}
	start := TailStart(size)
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
	before := min(int64(len(p)), c.start-offset)
	n, err := c.ReaderAtSeeker.ReadAt(p[:before], offset)
	if err != nil || n == len(p) {
		return n, err
	}
	rest, err := c.tail.ReadAt(p[before:], 0)
	return n + rest, err
}
