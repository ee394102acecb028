// Package rewriter writes the rows of files anew: sorted or joined for a merge, or changed by a Revision.
package rewriter

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// ReadInput is how a format reads one input of a rewrite. It calls read, and knows why that may fail.
type ReadInput func(f table.File, read func() error) error

// WriteRows gives a writer the rows of the inputs, and checks their number. The writer is left to be closed.
func WriteRows(ctx context.Context, r table.Rewrite, w *SortedWriter, readInput ReadInput) (err error) {
	stated, exact := table.RowsOf(r.Inputs)
	if r.Join {
		w.series = nil
		err = w.addInParts(inputRows(ctx, r, w, readInput))
	} else {
		err = w.addAll(ctx, inputRows(ctx, r, nil, readInput), stated)
	}
	if err == nil && exact && stated != w.Stats().Rows {
		const fault = "files near %s hold %d rows, but the log says %d; run lakehouse verify"
		return fmt.Errorf(fault, r.Inputs[0].Key, w.Stats().Rows, stated)
	}
	return err
}

// inputRows gives the rows of the inputs. If joinTo is set, it takes the files that it can as they are.
func inputRows(ctx context.Context, r table.Rewrite, joinTo *SortedWriter, readInput ReadInput) rowSource {
	var furthest int64
	isEdited := func(f table.File) bool { return r.Edit != nil && r.Edit(f) != nil }
	mayEditKeys := role.IsBySeries(r.From.Schema) && slices.ContainsFunc(r.Inputs, isEdited)
	return func(columns *arrow.Schema, visit table.Visit) error {
		isWhole := columns.NumFields() >= r.From.FileColumns().NumFields() // A sort also takes a look at its keys.
		if !isWhole && mayEditKeys {
			columns = r.From.FileColumns()
		}
		// Even for the sort keys alone, a few large requests cost less than one for each row group.
		scan := scanner.Scan{Files: r.Inputs, Columns: columns, Gap: scanner.PieceSize}
		if joinTo != nil {
			scan.JoinTo = joinTo.Writer
		}
		var edit table.Edit
		if isWhole || mayEditKeys {
			edit = r.Edit
		}
		if isWhole {
			scan.Progress = func(done, total int64) {
				furthest = max(furthest, done)
				r.Progress.Tell(furthest, total)
			}
		}
		for f, read := range scanner.EachFile(ctx, r.From, scan) {
			if err := readInput(f, func() error { return read(edit.Before(f, visit)) }); err != nil {
				return err
			}
		}
		return nil
	}
}
