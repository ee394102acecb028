package table

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
)

// Edit returns the function that changes the batches of a file, or nil if the file needs none.
// It may be called by several goroutines at once, and more than once for a file.
type Edit func(File) EditBatch

// EditBatch returns a batch with the same columns and rows, and reports whether any cell differs.
type EditBatch func(arrow.RecordBatch) (_ arrow.RecordBatch, changed bool)

// Before returns a Visit that edits a file's batches first. The Edit may be nil.
func (e Edit) Before(f File, visit Visit) Visit {
	if e == nil {
		return visit
	}
	edit := e(f)
	if edit == nil {
		return visit
	}
	return func(batch arrow.RecordBatch, live []int32) error {
		batch, _ = edit(batch)
		return visit(batch, live)
	}
}

// Changed returns those of the snapshot's files in which an edit would change a cell.
// It reads each file only up to the first.
func (s *Snapshot) Changed(ctx context.Context, edit Edit) (changed []File, _ error) {
	errChanged := errors.New("a cell differs")
	files := Select(s.Files, func(f File) bool { return edit(f) != nil })
	for f, read := range s.Scan(ctx, Scan{Files: files, Columns: s.FileColumns()}) {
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
