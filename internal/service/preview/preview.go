// Package preview shows the rows that a request would give, and stores nothing.
package preview

import (
	"encoding/json"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Row is a row that a table would store.
type Row struct {
	Table string          `json:"table"`
	Row   json.RawMessage `json:"row"`
}

const rowMemory = 4 << 20

// Rows visits each row until visit returns false. A request with no stream is shown in
// every table, whatever streams it takes. Report is told of each problem.
func Rows(
	tables []ingest.Table, r *request.Request, report func(table string, p rows.Problem), visit func(Row) bool,
) error {
	if err := r.Check(); err != nil {
		return err
	}
	for _, t := range tables {
		if r.Stream != (request.Stream{}) && !t.Takes(r.Signal, r.Stream) {
			continue
		}
		converter := rows.NewConverter(t.Layout, func(p rows.Problem) { report(t.Name, p) })
		for skip, done := 0, false; !done; {
			converter.Reset()
			skip, done = converter.Append(r, skip, rowMemory)
			batch := converter.Batch()
			names, values := make([]string, batch.NumCols()), make([]any, batch.NumCols())
			for row := range converter.Rows() {
				for i, column := range batch.Columns() {
					names[i], values[i] = batch.ColumnName(i), vector.Value(column, row)
				}
				if !visit(Row{t.Name, render.Object(names, values)}) {
					return nil
				}
			}
		}
	}
	return nil
}

// ParseStream reads project/source. The empty text is no stream.
func ParseStream(text string) request.Stream {
	project, source, _ := strings.Cut(text, "/")
	return request.Stream{Project: project, Source: source}
}
