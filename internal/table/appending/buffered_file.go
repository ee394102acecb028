// Package appending has what the sinks of both formats need: files that grow in memory, and a goroutine for chores.
package appending

import (
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// PendingBytes is how much finished Parquet a pending commit holds in memory.
const PendingBytes = 16 << 20

// BufferedFile is a data file that grows in memory, from where it can be sent again.
type BufferedFile struct {
	*datafile.Writer
	data datafile.Buffer
}

// NewBufferedFile begins one.
func NewBufferedFile(format *datafile.Format) (_ *BufferedFile, err error) {
	f := &BufferedFile{}
	f.Writer, err = format.NewWriter(&f.data)
	return f, err
}

// FreshFormat returns a function that gives the format of a pending commit's files. A large row
// group gets its Bloom filters now, since it may not be decoded until its day is over.
// The index of words waits for the first merge, so that it takes nothing from ingest.
func FreshFormat(columns *arrow.Schema, options datafile.Options) func() (*datafile.Format, error) {
	return sync.OnceValues(func() (*datafile.Format, error) {
		options.BloomFrom, options.Index = table.LargeGroupRows, index.Columns{}
		return datafile.NewFormat(columns, options)
	})
}

// Content is a store.Content.
func (f *BufferedFile) Content(to io.Writer) error { return f.data.CopyTo(to) }
