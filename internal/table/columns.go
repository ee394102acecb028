package table

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// WithColumns returns the snapshot with the given columns added, or with their origins if it has them already.
// Nothing is stored. It fails for a column that the table has with another type.
func (s *Snapshot) WithColumns(columns *arrow.Schema) (*Snapshot, error) {
	missing, err := delta.CheckColumns(s.Schema, columns)
	if err != nil {
		return nil, err
	}
	wider := *s
	wider.Schema = role.WithOrigins(arrow.NewSchema(append(s.Schema.Fields(), missing...), nil), columns)
	return &wider, nil
}

// Lacks reports whether a file is known to have been written without a flat column, which then reads as null.
// It makes no request. In a Delta table it goes by the statistics, and so knows only of our own files.
func (s *Snapshot) Lacks(f File, column arrow.Field) bool {
	switch {
	case arrow.IsNested(column.Type.ID()) || slices.Contains(s.Partitions, column.Name):
		return false
	case f.Columns != nil:
		return !f.Columns.HasField(column.Name)
	}
	isOwn := f.IngestDay != NoDay || f.Tier > 0
	isCounted := s.StatsColumns == nil || s.StatsColumns[strings.ToLower(column.Name)]
	if s.Format != Delta || !isOwn || !isCounted || f.HasStatsOf(column.Name) {
		return false
	}
	return strings.Contains(f.StatsJSON, `"nullCount":`) // Another engine's checkpoint may have dropped the statistics.
}

// Without returns a schema less the named columns.
func Without(schema *arrow.Schema, names ...string) *arrow.Schema {
	named := func(f arrow.Field) bool { return slices.Contains(names, f.Name) }
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), named), nil)
}

// Only returns those of the named columns that a schema has.
func Only(schema *arrow.Schema, names ...string) *arrow.Schema {
	other := func(f arrow.Field) bool { return !slices.Contains(names, f.Name) }
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), other), nil)
}
