package datafile

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
)

// tail is a file's last bytes. arrow-go reads the footer's length and then the footer,
// which would be two requests to a bucket.
type tail struct {
	start int64
	data  []byte // nil if the whole file is in memory
}

// cachedTail is a file whose tail is in memory.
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

func readTail(source parquet.ReaderAtSeeker, size int64) (tail, error) {
	if _, inMemory := source.(*bytes.Reader); inMemory {
		return tail{}, nil
	}
	start := TailStart(size)
	data := make([]byte, size-start)
	_, err := io.ReadFull(io.NewSectionReader(source, start, size-start), data)
	return tail{start, data}, err
}

// over returns a source that is asked only for the bytes before the tail.
func (t tail) over(source parquet.ReaderAtSeeker) parquet.ReaderAtSeeker {
	if t.data == nil {
		return source
	}
	return cachedTail{source, t.start, bytes.NewReader(t.data)}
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
