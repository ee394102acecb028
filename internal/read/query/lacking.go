package query

import (
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Lack tells that a statement reads a column from files that were written without it. It is null in all their rows.
type Lack struct {
	Table, Column string
	// Attribute is the key that the column promotes, if it does. Those rows may well have it.
	Attribute string
	// Files counts those that the statement reads.
	Files int
}

// tellLacking is called as a scan begins, when DuckDB has worked out which columns the statement uses.
func (s *statement) tellLacking(name string, t *table.Snapshot, scan scanner.Scan) {
	if s.options.Lacking == nil {
		return
	}
	counts := scanner.Lacking(t, scan)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, column := range t.Schema.Fields() {
		if files := counts[column.Name]; files > 0 {
			s.options.Lacking(Lack{name, column.Name, rows.PromotedAttribute(column), files})
		}
	}
}
