// Package table reads and changes the tables of a lake, whether they are Delta tables or Hive archives.
// It knows nothing of telemetry.
//
// A Table gives Snapshots, which list Files. Snapshot.Scan reads their rows, and every reader goes through it.
// A Commit takes files out, a Rewrite replaces some with one, and a Sink appends, exactly once.
// A Revision changes rows throughout a table, with one Rewrite after another.
//
// The files named delta_* and archive_* implement this for the two formats, on top of packages delta and hive.
package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Format is how a table is stored.
type Format string

// The formats.
const (
	Delta Format = "delta"
	Hive  Format = "hive"
)

// Ref names a table of a lake.
type Ref struct {
	Folder string
	Format Format
	// Name is the folder's, but "archive.logs" for the archive of a Delta table "logs".
	Name string
}

// Ref names the table of this format in a folder.
func (f Format) Ref(folder string) Ref { return Ref{Folder: folder, Format: f, Name: folder} }

// Table is one table of a lake. It need not exist yet. It and its sinks are for one goroutine,
// but any number of Tables, in any number of processes, may work on one folder.
type Table interface {
	// Snapshot reads the table's columns and live files. It returns ErrEmpty if it has no commits.
	Snapshot(ctx context.Context, view View) (*Snapshot, error)
	// Commit changes which files are live. Only a table that CanRewrite does it in one step.
	Commit(ctx context.Context, commit Commit) error
	// CanRewrite reports whether files can be merged while others read them.
	CanRewrite() bool
	// Rewrite replaces files with one that has their rows, sorted unless they are joined. It returns the new file.
	// A table that cannot merge takes only a rewrite with an Operation, and replaces each file by itself.
	Rewrite(ctx context.Context, rewrite Rewrite) (File, error)
	// AddColumns gives an existing table the columns that it lacks, and the others their origins.
	AddColumns(ctx context.Context, columns *arrow.Schema) error
	// Vacuum deletes the files that the table no longer needs.
	Vacuum(ctx context.Context, vacuum Vacuum) (Vacuumed, error)
	// Purge deletes all that the table keeps of its earlier versions.
	Purge(ctx context.Context, purge Purge) (Purged, error)
	// Footprint measures what lies in the table's folder, given how long its vacuums keep unused files.
	Footprint(ctx context.Context, vacuumAfter time.Duration) (Footprint, error)
	// History lists the commits, newest first.
	History(ctx context.Context) iter.Seq2[PastCommit, error]
	// NewSink returns a way to append to the table.
	NewSink(options SinkOptions) Sink
}

// New returns a table of the lake under root. It makes no request.
// A Delta table remembers its removed files for at least vacuumAfter.
func New(root store.Store, ref Ref, vacuumAfter time.Duration) Table {
	if ref.Format == Hive {
		return &archiveTable{root: root, ref: ref}
	}
	log := delta.NewTable(store.Sub(root, ref.Folder))
	log.KeepTombstones = vacuumAfter
	return &deltaTable{ref: ref, log: log}
}

// Open returns a snapshot of a table, and names the table in its errors.
func Open(ctx context.Context, root store.Store, ref Ref, view View) (*Snapshot, error) {
	snapshot, err := New(root, ref, 0).Snapshot(ctx, view)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", ref.Name, err)
	}
	return snapshot, nil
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

	// rewrite, if set, is why those files go. They must then all still be live.
	rewrite     *Rewrite
	replacement *File     // has their rows, unless none is left
	began       time.Time // when its upload did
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
