package table

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/prune"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// withColumns returns the snapshot with the given columns added, or with their origins if it has them already.
// Nothing is stored. It fails for a column that the table has with another type.
func (s *Snapshot) withColumns(columns *arrow.Schema) (*Snapshot, error) {
	missing, err := delta.CheckColumns(s.Schema, columns)
	if err != nil {
		return nil, err
	}
	wider := *s
	wider.Schema = role.WithOrigins(arrow.NewSchema(append(s.Schema.Fields(), missing...), nil), columns)
	return &wider, nil
}

func (t *deltaTable) AddColumns(ctx context.Context, columns *arrow.Schema) error {
	_, err := t.log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		if !s.Exists() {
			return nil, nil
		}
		wider, err := s.Metadata.WithExactColumns(columns)
		if wider == nil {
			return nil, err
		}
		return &delta.Change{Operation: "ADD COLUMNS", Metadata: wider}, err
	})
	return err
}

// AddColumns does nothing, since an archive's columns are those of its files.
func (*archiveTable) AddColumns(context.Context, *arrow.Schema) error { return nil }

// Lacks reports whether a file is known to have been written without a flat column, which then reads as null.
// It makes no request. In a Delta table it goes by the statistics, and so knows only of our own files.
func (s *Snapshot) Lacks(f File, column arrow.Field) bool {
	switch {
	case arrow.IsNested(column.Type.ID()) || slices.Contains(s.Partitions, column.Name):
		return false
	case f.columns != nil:
		return !f.columns.HasField(column.Name)
	}
	isOwn := f.IngestDay != NoDay || f.Tier > 0
	isCounted := s.statsColumns == nil || s.statsColumns[strings.ToLower(column.Name)]
	if s.Format != Delta || !isOwn || !isCounted || f.HasStatsOf(column.Name) {
		return false
	}
	return strings.Contains(f.stats, `"nullCount":`) // Another engine's checkpoint may have dropped the statistics.
}

// HasStatsOf reports whether the file's statistics name a column, which it then surely has.
// It searches their text, which is far quicker than parsing it.
func (f File) HasStatsOf(column string) bool {
	name, _ := json.Marshal(column) // A string always encodes.
	return strings.Contains(f.stats, string(name)+":")
}

// Lacking returns, by column, how many of the files that a scan would read lack it. It makes no request.
func (s *Snapshot) Lacking(scan Scan) map[string]int {
	counts, filter := map[string]int{}, prune.And(scan.Where, s.periodFilter(scan.Period))
	columns := Without(cmp.Or(scan.Columns, s.Schema), RowID.Name).Fields()
	for _, f := range scan.Files {
		isRead := sync.OnceValue(func() bool { return s.mayMatch(f, filter) })
		for _, column := range columns {
			if s.Lacks(f, column) && isRead() {
				counts[column.Name]++
			}
		}
	}
	return counts
}
