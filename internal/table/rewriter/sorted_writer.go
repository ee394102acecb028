package rewriter

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

const (
	// sortBudget is the memory in which rows are sorted.
	sortBudget = 48 << 20
	// groupRows keeps a row group small enough to be worth skipping. A search decodes a group for each log that it
	// finds, so those have smaller ones. That takes 3% more room, and a bucket more requests for a scan of all rows.
	groupRows, logGroupRows = 128 << 10, 16 << 10
	// logGroupBytes does the same for long logs.
	logGroupBytes = 8 << 20
)

// SortedWriter writes a long-lived file: sorted, compressed harder, and with Bloom
// filters on trace ids. Add sorts what fits its budget at a time, so rows should
// come roughly in order of time. A rewrite, which can read its rows twice, sorts them all; see addSorted.
type SortedWriter struct {
	*datafile.Writer
	schema  *arrow.Schema
	budget  int
	hasLogs bool
	held    *vector.Builder // nil for a schema that it cannot hold, which stays unsorted
	order   order
	series  *seriesIndex // nil unless it is sorted by series
}

// NewSortedWriter starts a file.
func NewSortedWriter(to io.Writer, schema *arrow.Schema, style table.Style) (*SortedWriter, error) {
	options := style.FileOptions(schema)
	options.Thorough = true
	file, err := datafile.NewWriter(to, schema, options)
	w := &SortedWriter{Writer: file, schema: schema, budget: sortBudget, hasLogs: role.Has(schema, role.Body)}
	w.order.columns = role.SortKey(schema)
	if vector.Supports(schema) {
		w.held = vector.NewBuilder(schema)
	}
	if err == nil && w.held != nil && role.IsBySeries(schema) {
		w.series, err = newSeriesIndex(schema)
	}
	return w, err
}

// Add takes rows of a batch that has the file's schema.
func (w *SortedWriter) Add(batch arrow.RecordBatch, chosen []int32) error {
	if w.held == nil {
		return w.Write(batch, chosen)
	}
	w.held.AppendRows(batch, chosen)
	if w.held.Size() < w.budget {
		return nil
	}
	return w.Flush()
}

// Flush writes the rows that are held.
func (w *SortedWriter) Flush() error {
	if w.held == nil || w.held.Rows() == 0 {
		return nil
	}
	defer w.held.Reset()
	batch, order := w.held.Batch(), vector.Sequence(nil, w.held.Rows())
	vector.Sort(w.order.keysOf(batch), order, w.order.by())
	groups := w.groupsOfHeld()
	for group := range slices.Chunk(order, (len(order)+groups-1)/groups) {
		err := w.Write(batch, group)
		if err == nil && w.series != nil {
			err = w.series.add(batch, group)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close writes the index of series, if any, and the footer with some notes. The rows must have been flushed.
func (w *SortedWriter) Close(notes map[string]string) error {
	if w.series != nil {
		if err := w.series.giveTo(w.Writer); err != nil {
			return err
		}
	}
	return w.Writer.Close(notes)
}

// groupsOfHeld returns the number of row groups among which the rows that are held are shared out.
func (w *SortedWriter) groupsOfHeld() int {
	rows := w.held.Rows()
	if !w.hasLogs {
		return (rows-1)/groupRows + 1
	}
	return max((rows-1)/logGroupRows, w.held.Size()/logGroupBytes) + 1
}
