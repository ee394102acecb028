package table

import (
	"fmt"
	"strconv"
)

// Rewrite says which files to replace. They must have the same Snapshot.GroupOf.
type Rewrite struct {
	From *Snapshot
	// Inputs may have lost some of their rows to Snapshot.Drop.
	Inputs []File
	// Operation is empty for a merge, which leaves the table's rows as they are. A rewriter.Revision has one.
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

// PartlyRewritten is the error of a rewrite that has replaced some of its inputs all the same.
type PartlyRewritten struct {
	Cause    error
	Replaced []File
}

func (p PartlyRewritten) Error() string { return p.Cause.Error() }
func (p PartlyRewritten) Unwrap() error { return p.Cause }
