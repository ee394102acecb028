package rewriter

import (
	"context"
	"errors"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"

	"github.com/apache/arrow-go/v18/arrow"
)

// Changed returns those of the snapshot's files in which an edit would change a cell, even one of a deleted row.
// It reads each file only up to the first.
func Changed(ctx context.Context, s *table.Snapshot, edit table.Edit) (changed []table.File, _ error) {
	errChanged := errors.New("a cell differs")
	scan, byKey := scanner.Scan{Columns: s.FileColumns()}, map[string]table.File{}
	for _, f := range s.Files {
		if byKey[f.Key] = f; edit(f) != nil {
			f.Deletions, f.Dropped = nil, nil // A scan need not decode the rows that it leaves out.
			scan.Files = append(scan.Files, f)
		}
	}
	for whole, read := range scanner.EachFile(ctx, s, scan) {
		f := byKey[whole.Key]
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
