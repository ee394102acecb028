package lake

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// How rows are laid out in files goes by the names of the columns, so that it
// needs no settings and applies to a mapping that borrows them.

// TraceColumns are the names under which the schemas keep a trace id.
var TraceColumns = []string{"otel_trace_id", "trace_id", "Traceid", "traceId"}

// sortOrder puts one metric series together, and otherwise one service, in order of time.
func sortOrder(schema *arrow.Schema) []string {
	order := []string{rows.SignalColumn, "otel_name", "metric", "metric_name"}
	if slices.ContainsFunc(order[1:], schema.HasField) && !schema.HasField(rows.SignalColumn) {
		order = append(order, rows.AttributesColumn, "labels", "resource", "attributes")
	}
	return append(order, "otel_service_name", "service.name", "service",
		"otel_timestamp", "otel_time_unix_nano", "otel_start_time_unix_nano", "ts", "start_time", "timestamp")
}

var unbounded = []string{rows.RestoreColumn, rows.RestoreScopeColumn, "otel_body", "otel_description"}

const (
	// sortBudget is the memory in which rows are sorted.
	sortBudget = 64 << 20
	// groupRows keeps a row group small enough to be worth skipping.
	groupRows = 128 << 10
)

// SortedWriter writes a long-lived file: sorted, compressed harder, and with Bloom
// filters on trace ids. It sorts what fits its budget at a time, so rows should
// come roughly in order of time.
type SortedWriter struct {
	*datafile.Writer
	schema *arrow.Schema
	held   *vector.Builder // nil for a schema that it cannot hold, which stays unsorted
}

// NewSortedWriter starts a file.
func NewSortedWriter(to io.Writer, schema *arrow.Schema) (*SortedWriter, error) {
	file, err := datafile.NewWriter(to, schema, datafile.Options{Thorough: true, Bloom: TraceColumns, Unbounded: unbounded})
	w := &SortedWriter{Writer: file, schema: schema}
	if vector.Supports(schema) {
		w.held = vector.NewBuilder(schema)
	}
	return w, err
}

// Add takes rows of a batch that has the file's schema.
func (w *SortedWriter) Add(batch arrow.RecordBatch, chosen []int32) error {
	if w.held == nil {
		return w.Write(batch, chosen)
	}
	if w.held.AppendRows(batch, chosen); w.held.Size() < sortBudget {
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
	vector.Sort(batch, order, sortOrder(w.schema))
	groups := (len(order) + groupRows - 1) / groupRows
	for group := range slices.Chunk(order, (len(order)+groups-1)/groups) {
		if err := w.Write(batch, group); err != nil {
			return err
		}
	}
	return nil
}

// Retry runs an operation until it succeeds, or until it gives up.
type Retry func(ctx context.Context, operation func() error) error
