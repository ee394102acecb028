package api

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// FileCache remembers what queries have found out about whole files, which never change.
// What was least recently used goes first.
type FileCache struct {
	mu    sync.Mutex
	files *simplelru.LRU[fileKey, remembered]
	size  int
}

type fileKey struct {
	table, file, topic string
	size, rows         int64
}

type remembered struct {
	value any
	size  int
}

const fileCacheSize = 64 << 20

// NewFileCache returns an empty one.
func NewFileCache() *FileCache {
	c := &FileCache{}
	c.files, _ = simplelru.NewLRU(math.MaxInt, func(_ fileKey, r remembered) { c.size -= r.size })
	return c
}

// keyOf has the number of rows, since another engine may mark some as deleted.
func (q *Query) keyOf(f table.File, topic string) fileKey {
	key := fileKey{table: q.Table.Name, file: f.Key, topic: topic, size: f.Size}
	if f.HasDeletions() {
		key.rows, _ = f.Rows()
	}
	return key
}

// Recall returns what was remembered of a file. Other queries share it, so it must not be changed.
func Recall[T any](q *Query, f table.File, topic string) (_ T, isKnown bool) {
	c, key := q.Cache, q.keyOf(f, topic)
	c.mu.Lock()
	defer c.mu.Unlock()
	r, _ := c.files.Get(key)
	value, isKnown := r.value.(T)
	return value, isKnown
}

// Remember keeps something that takes so many bytes.
func (q *Query) Remember(f table.File, topic string, value any, size int) {
	const perFile = 512
	c, key, r := q.Cache, q.keyOf(f, topic), remembered{value, perFile + size}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files.Remove(key)
	c.files.Add(key, r)
	c.size += r.size
	for c.size > fileCacheSize {
		c.files.RemoveOldest()
	}
}
