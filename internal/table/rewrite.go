package table

import (
	"context"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// Rewrite says which files to replace. They must have the same Snapshot.GroupOf.
type Rewrite struct {
	From *Snapshot
	// Inputs may have lost some of their rows to Snapshot.Drop.
	Inputs []File
	// Operation is empty for a merge, which leaves the table's rows as they are. See Revision for the others.
	Operation Operation
	// Edit, if set, is applied to the rows. It is not asked about a file that is joined as it is.
	Edit Edit
	// Tier is that of the new file.
	Tier int
	// Join gives up the order of the rows, so that large row groups can be copied without decoding.
	Join bool
	// Progress is told how many bytes of the inputs have been read.
	Progress Progress
}

// Operation names a change of rows in a table's history.
type Operation string

// The operations that change rows.
const (
	Delete Operation = "DELETE"
	Update Operation = "UPDATE"
)

// GroupOf returns a text that is the same for the files whose rows may share a file:
// those of one partition and one ingest day.
func (s *Snapshot) GroupOf(f File) string {
	key := fmt.Sprint(f.IngestDay)
	for _, name := range s.Partitions {
		key += strconv.Quote(f.Partition(name))
	}
	return key
}

// readInput is how a format reads one input of a rewrite. It calls read, and knows why that may fail.
type readInput func(f File, read func() error) error

// writeRows gives a writer the rows of the inputs, and checks their number. The writer is left to be closed.
func (r Rewrite) writeRows(ctx context.Context, w *SortedWriter, readInput readInput) (err error) {
	stated, exact := RowsOf(r.Inputs)
	if r.Join {
		err = w.addInParts(r.inputRows(ctx, w, readInput))
	} else {
		err = w.addSorted(ctx, r.inputRows(ctx, nil, readInput), stated)
	}
	if err == nil && exact && stated != w.Stats().Rows {
		const fault = "files near %s hold %d rows, but the log says %d; run lakehouse verify"
		return fmt.Errorf(fault, r.Inputs[0].Key, w.Stats().Rows, stated)
	}
	return err
}

// inputRows gives the rows of the inputs. If joinTo is set, it takes the files that it can as they are.
func (r Rewrite) inputRows(ctx context.Context, joinTo *SortedWriter, readInput readInput) rowSource {
	var furthest int64
	return func(columns *arrow.Schema, visit Visit) error {
		// Even for the sort keys alone, a few large requests cost less than one for each row group.
		scan := Scan{Files: r.Inputs, Columns: columns, gap: pieceSize}
		if joinTo != nil {
			scan.joinTo = joinTo.Writer
		}
		var edit Edit
		if columns.NumFields() >= r.From.FileColumns().NumFields() { // A sort also takes a quick look at its keys.
			edit = r.Edit
			scan.Progress = func(done, total int64) {
				furthest = max(furthest, done)
				r.Progress.Tell(furthest, total)
			}
		}
		for f, read := range r.From.Scan(ctx, scan) {
			if err := readInput(f, func() error { return read(edit.Before(f, visit)) }); err != nil {
				return err
			}
		}
		return nil
	}
}
