package table

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Versioned is a Table with a log of commits, as a Delta table has. Its files can be merged while others read them.
type Versioned interface {
	Table
	// Fork returns the same table for another goroutine. It knows what this one has read, and makes no request.
	Fork() Versioned
	// Stage is the first half of Rewrite: it uploads the new file.
	Stage(ctx context.Context, rewrite Rewrite) (Staged, error)
	// CommitStaged is the second half, for many at once. They must have one Operation, and no input in common.
	// Each gets a refusal, ErrOvertaken or ErrStale, or nil if it has landed. There are none if the commit failed.
	// Call it only once for a Staged, since it deletes the outputs that are of no use.
	CommitStaged(ctx context.Context, staged []Staged) (refusals []error, err error)
	// AddColumns gives an existing table the columns that it lacks, and the others their origins.
	AddColumns(ctx context.Context, columns *arrow.Schema) error
	// Vacuum deletes the files that the table no longer needs.
	Vacuum(ctx context.Context, vacuum Vacuum) (Vacuumed, error)
	// Purge deletes all that the table keeps of its earlier versions.
	Purge(ctx context.Context, purge Purge) (Purged, error)
	// History lists the commits, newest first.
	History(ctx context.Context) iter.Seq2[PastCommit, error]
}

// Staged is a rewrite that waits for its commit.
type Staged struct {
	Operation Operation
	Inputs    []File
	Output    *File     // nil if no row is left
	Began     time.Time // when its upload did
}

// Vacuum says which files to delete: removed ones, and ones that were never committed.
type Vacuum struct {
	// Age is how long a file must have been unused. Below MinVacuumAge, a file may go
	// that a commit in flight is about to name.
	Age      time.Duration
	DryRun   bool
	Progress Progress
	// Mirrored is called if the table has a MirrorFolder, once the unused files are known.
	// It is given the age in force, and returns the keys of further files to keep.
	Mirrored func(ctx context.Context, age time.Duration) (map[string]bool, error)
}

// MirrorFolder is where a Delta table's Iceberg metadata lies.
const MirrorFolder = "metadata/"

// Vacuumed tells what a vacuum did, or with DryRun would do.
type Vacuumed struct {
	Deleted []store.Object
	// Spared counts the files that are older than the table, and that its log does not name.
	Spared int
	// Age is the one that was applied: the table's own retention, if that is longer than the one asked for.
	Age time.Duration
}

// PastCommit describes a commit in a table's history.
type PastCommit struct {
	Version           int64
	Time              time.Time
	Operation, Engine string

	FilesAdded, FilesRemoved, RowsAdded, BytesAdded int64
}

// Purge says how to delete all that a table keeps of its past.
type Purge struct {
	// Mirrored is called if the table has a MirrorFolder, before anything is deleted.
	// It must leave the mirror with no snapshot from before the call.
	Mirrored func(context.Context) error
	// Progress is told how many data files have been deleted, and then how many files of the log.
	Progress Progress
}

// Purged tells what a purge did.
type Purged struct {
	Files, LogFiles int
	// Uncommitted has the data files in the table's folder that no version names, and that had to stay.
	// A commit in flight may be about to name them, or they are older than the table.
	Uncommitted *Snapshot
}
