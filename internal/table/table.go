// Package table says what a table of a lake is, in either format. It has the types and interfaces, and what can be
// told from them with no request. It knows columns only by their roles.
//
// A Table gives Snapshots, which list Files. A Commit takes files out, a Rewrite replaces some with one,
// and a Sink appends, exactly once. What only one format can do is in Versioned and Indexed.
//
// Package laketable opens tables, deltatable and hivetable implement them, scanner reads their rows,
// and rewriter writes those anew.
package table

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Table is one table of a lake. It need not exist yet. It and its sinks are for one goroutine,
// but any number of Tables, in any number of processes, may work on one folder.
type Table interface {
	// Snapshot reads the table's columns and live files. It returns ErrEmpty if it has no commits.
	Snapshot(ctx context.Context, view View) (*Snapshot, error)
	// Commit takes files out. Only a Versioned table does it in one step.
	Commit(ctx context.Context, commit Commit) error
	// Rewrite replaces files with one that has their rows, sorted unless they are joined. It returns the new file.
	// A table that is not Versioned takes only a rewrite with an Operation, and replaces each file by itself.
	Rewrite(ctx context.Context, rewrite Rewrite) (File, error)
	// Footprint measures what lies in the table's folder, given how long its vacuums keep unused files.
	Footprint(ctx context.Context, vacuumAfter time.Duration) (Footprint, error)
	// NewSink returns a way to append to the table.
	NewSink(options SinkOptions) Sink
	// NewTail returns a way to follow it. It makes no request.
	NewTail() Tail
}

// Indexed is a Table whose files are whatever lies in its folder, as an archive's are. It opens faster with an index.
type Indexed interface {
	Table
	// UpdateIndex makes that agree with the files.
	UpdateIndex(ctx context.Context) error
}

// View says what a snapshot holds. The zero View is the whole table as it is now.
type View struct {
	// AsOf, if set, is an earlier moment.
	AsOf time.Time
	// Dates, if set, picks files by their Date.
	Dates func(vector.Day) bool
	// ForChange says that files are to be removed or replaced.
	// A table that we could read but not change fails at once.
	ForChange bool
}

// Commit is a change of a table's live files.
type Commit struct {
	// Operation and Parameters describe it in the table's history.
	Operation  string
	Parameters map[string]string
	// Remove lists the files to take out. Those that have gone meanwhile are passed over.
	Remove []File
}

// Progress is told how much of some work is done. It may be nil.
type Progress func(done, total int64)

// Tell calls the function, if there is one.
func (p Progress) Tell(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

var (
	// ErrEmpty means that a table has no commit, and so no columns.
	ErrEmpty = errors.New("it has no commits")
	// ErrOvertaken means that a rewrite was given up, since its inputs are no longer all live.
	ErrOvertaken = errors.New("another writer removed an input")
	// ErrRewritten means that a file of an archive could not be read, since it has changed after it was listed.
	ErrRewritten = errors.New("it was rewritten while it was being read, as delete and promote do; run this again")
)

// CheckNotRewritten returns ErrRewritten unless a file of an archive is still as it was listed.
func CheckNotRewritten(ctx context.Context, folder store.Store, listed store.Object) error {
	err := store.CheckUnchanged(ctx, folder, listed)
	if errors.Is(err, store.ErrChanged) {
		return fmt.Errorf("%s: %w", folder.URL(listed.Key), ErrRewritten)
	}
	return err
}

// IsOutdated reports whether a file could not be read because it has gone, or been rewritten, since its snapshot.
// Reading it again is of no use, but a new snapshot may be.
func IsOutdated(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrRewritten)
}
