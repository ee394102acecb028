package readtest

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// Bucket is a lake in memory that has no path on the disk. It notes which data files are read, and can fail reads.
type Bucket struct {
	store.Store
	mu     sync.Mutex
	files  map[string]bool
	bytes  int64
	before func(ctx context.Context, key string) error
}

// NewBucket returns an empty one.
func NewBucket() *Bucket { return &Bucket{Store: tabletest.Memory(), files: map[string]bool{}} }

// LocalPath implements store.Store.
func (*Bucket) LocalPath(string) (string, bool) { return "", false }

// BeforeRead sets a function that is asked before each read, and whose error fails it. It may be nil.
func (b *Bucket) BeforeRead(before func(ctx context.Context, key string) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.before = before
}

// FilesRead counts the data files that were read since the last call.
func (b *Bucket) FilesRead() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer clear(b.files)
	return len(b.files)
}

// BytesRead counts those that were read of data files since the last call.
func (b *Bucket) BytesRead() (read int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	read, b.bytes = b.bytes, 0
	return read
}

// Read implements store.Store.
func (b *Bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	b.mu.Lock()
	before := b.before
	if strings.HasSuffix(key, ".parquet") && !strings.Contains(key, "_delta_log") {
		b.files[key], b.bytes = true, b.bytes+length
	}
	b.mu.Unlock()
	if before != nil {
		if err := before(ctx, key); err != nil {
			return nil, err
		}
	}
	return b.Store.Read(ctx, key, offset, length)
}
