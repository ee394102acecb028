package api

import (
	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// FileCache remembers what queries have found out about whole files, which never change.
type FileCache = lru.Cache[fileKey, any]

type fileKey struct {
	scope, table, topic string
	file                table.FileVersion
	address             table.Address
}

const fileCacheSize = 192 << 20

// NewFileCache returns an empty one.
func NewFileCache() *FileCache { return lru.New[fileKey, any](fileCacheSize) }

func (q *Query) keyOf(f table.File, topic string) fileKey {
	return fileKey{q.Scope, q.Table.Name, topic, f.Version(), q.Table.AddressOf(f)}
}

// Recall returns what was remembered of a file. Other queries share it, so it must not be changed.
func Recall[T any](q *Query, f table.File, topic string) (_ T, isKnown bool) {
	kept, _ := q.Cache.Get(q.keyOf(f, topic))
	value, isKnown := kept.(T)
	return value, isKnown
}

// Remember keeps something that takes so many bytes.
func (q *Query) Remember(f table.File, topic string, value any, size int) {
	const perFile = 512
	q.Cache.Put(q.keyOf(f, topic), value, perFile+len(topic)+size)
}

// ForgetFiles drops what is known of some files.
func ForgetFiles(c *FileCache, isGone func(table.Address) bool) {
	c.Forget(func(key fileKey) bool { return isGone(key.address) })
}
