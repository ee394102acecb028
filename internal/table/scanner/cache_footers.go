package scanner

import (
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// footerBytes bounds the memory of a Cache's footers. It holds those of about 250 million points.
const footerBytes = 128 << 20

type footerKey struct {
	table.Address
	identity string
}

type footerReader func() (*datafile.Footer, error)

func (c *Cache) keptFooters() *lru.Cache[footerKey, *datafile.Footer] {
	c.makeFooters.Do(func() { c.footers = lru.New[footerKey, *datafile.Footer](footerBytes) })
	return c.footers
}

// footer reads that of a file only if it is not kept. To parse a large file's takes longer than to search one of its
// row groups.
func (c *Cache) footer(s *table.Snapshot, f table.File, read footerReader) (*datafile.Footer, error) {
	key := footerKey{s.AddressOf(f), identity(s.Store, f)}
	if kept, isKept := c.keptFooters().Get(key); isKept {
		return kept, nil
	}
	footer, err := read()
	if err == nil {
		c.keptFooters().Put(key, footer, int(footer.Bytes()))
	}
	return footer, err
}

// ForgetFooters frees the memory of some files' footers. The cache may be nil.
func (c *Cache) ForgetFooters(isGone func(table.Address) bool) {
	if c != nil {
		c.keptFooters().Forget(func(key footerKey) bool { return isGone(key.Address) })
	}
}

// FooterBytes returns the memory of the footers that are kept. The cache may be nil.
func (c *Cache) FooterBytes() int {
	if c == nil {
		return 0
	}
	return c.keptFooters().Size()
}
