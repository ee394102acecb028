package table

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// Edit returns the function that changes the batches of a file, or nil if the file needs none.
// It may be called by several goroutines at once, and more than once for a file.
type Edit func(File) EditBatch

// EditBatch returns a batch with the same columns and rows, and reports whether any cell differs.
type EditBatch func(arrow.RecordBatch) (_ arrow.RecordBatch, changed bool)

// And returns the edit that makes this one's changes, and then another's.
func (e Edit) And(other Edit) Edit {
	return func(f File) EditBatch {
		first, second := e(f), other(f)
		if first == nil {
			return second
		}
		if second == nil {
			return first
		}
		return func(batch arrow.RecordBatch) (arrow.RecordBatch, bool) {
			batch, byFirst := first(batch)
			batch, bySecond := second(batch)
			return batch, byFirst || bySecond
		}
	}
}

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

// Visit receives a batch, and the numbers of its rows that the scan wants.
// The cells of other rows may be null, since they need not have been decoded.
// Both last only for the call, unless it retains the batch. It may reorder or cut the numbers.
// Strings may come as dictionary arrays; see datafile.Reader.Scan.
type Visit func(batch arrow.RecordBatch, live []int32) error
