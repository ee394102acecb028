package rewriter

import (
	"context"
	"errors"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"

	"github.com/apache/arrow-go/v18/arrow"
)

// Changed returns those of the snapshot's files in which an edit would change a cell.
// It reads each file only up to the first.
func Changed(ctx context.Context, s *table.Snapshot, edit table.Edit) (changed []table.File, _ error) {
	errChanged := errors.New("a cell differs")
	files := table.Select(s.Files, func(f table.File) bool { return edit(f) != nil })
	for f, read := range scanner.EachFile(ctx, s, scanner.Scan{Files: files, Columns: s.FileColumns()}) {
		editBatch := edit(f)
		err := read(func(batch arrow.RecordBatch, _ []int32) error {
			if _, differs := editBatch(batch); differs {
				return errChanged
			}
			return nil
		})
		if errors.Is(err, errChanged) {
			changed = append(changed, f)
		} else if err != nil {
			return nil, err
		}
	}
	return changed, nil
}
