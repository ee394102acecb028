package scanner

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
)

// footerBytes bounds the memory of a Cache's footers.
const footerBytes = 32 << 20

// footers keeps the most recently used ones. To parse a large file's takes longer than to search one of its row groups.
type footers struct {
	mu    sync.Mutex
	files *simplelru.LRU[string, *datafile.Footer]
	bytes int64
}

// get reads the footer of a file only if it is not kept.
func (f *footers) get(file string, read func() (*datafile.Footer, error)) (*datafile.Footer, error) {
	if kept := f.find(file); kept != nil {
		return kept, nil
	}
	footer, err := read()
	if err == nil && footer.Bytes() <= footerBytes/2 {
		f.keep(file, footer)
	}
	return footer, err
}

func (f *footers) find(file string) *datafile.Footer {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files, _ = simplelru.NewLRU(math.MaxInt, func(_ string, gone *datafile.Footer) { f.bytes -= gone.Bytes() })
	}
	kept, _ := f.files.Get(file)
	return kept
}

func (f *footers) keep(file string, footer *datafile.Footer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files.Remove(file)
	f.files.Add(file, footer)
	for f.bytes += footer.Bytes(); f.bytes > footerBytes; {
		f.files.RemoveOldest()
	}
}
