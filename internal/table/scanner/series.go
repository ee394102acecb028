package scanner

import (
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// SeriesIndex returns a file's index of series as a file that any scan can read, or the file itself if it has none.
// An index has an Offset, and the columns of table.RunColumns. Only an archive's file is opened to find it.
func SeriesIndex(ctx context.Context, s *table.Snapshot, f table.File) (table.File, error) {
	text := f.Series
	if home, _ := s.Locate(f); home.Format == table.Hive && datafile.TailStart(f.Size) > 0 {
		footer, err := Footer(ctx, s, f)
		if err != nil {
			return f, err
		}
		text = footer.Series()
	}
	at, exists := datafile.ParseSeries(text, f.Size)
	if !exists || f.Deletions != nil || f.Dropped != nil || f.Limit != nil && !f.Limit.IsBySeries {
		return f, nil
	}
	f.Offset, f.Size, f.StatsJSON, f.Index, f.Series = at.Start, at.End-at.Start, "", "", ""
	return f, nil
}
