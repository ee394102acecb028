package scanner

import (
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
)

// footerBytes bounds the memory of a Cache's footers. It holds those of about 250 million points.
const footerBytes = 128 << 20

// footer reads that of a file only if it is not kept. To parse a large file's takes longer than to search one of its
// row groups.
func (c *Cache) footer(file string, read func() (*datafile.Footer, error)) (*datafile.Footer, error) {
	c.makeFooters.Do(func() { c.footers = lru.New[string, *datafile.Footer](footerBytes) })
	if kept, isKept := c.footers.Get(file); isKept {
		return kept, nil
	}
	footer, err := read()
	if err == nil {
		c.footers.Put(file, footer, int(footer.Bytes()))
	}
	return footer, err
}
