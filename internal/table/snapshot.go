package table

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Snapshot is a table's columns and live files at one moment.
type Snapshot struct {
	Ref
	Store      store.Store   // the table's own folder
	Schema     *arrow.Schema // with the columns' roles
	Partitions []string      // the columns that are in paths, not in files
	// Unreadable names the columns that Schema leaves out: variants, which another engine has added.
	Unreadable []string
	Files      []File
	Version    int64 // -1 for an archive
	LastCommit time.Time
	// Collectors has the time of each one's last commit, by the id of its journal. An archive does not tell.
	Collectors map[string]time.Time
	Style
	// StatsColumns are those of which new files get statistics. See delta.Metadata.StatsColumns.
	StatsColumns map[string]bool
	// ReplacesInPlace says that a rewrite gives a file new content under its old key.
	ReplacesInPlace bool

	members []string // the names of its tables, if it is a Union
}

// WithFiles returns the snapshot with other files.
func (s *Snapshot) WithFiles(files []File) *Snapshot {
	part := *s
	part.Files = files
	return &part
}

// CanCopy reports whether a scan gives all that a file holds. Our own files lack the Unreadable columns.
func (s *Snapshot) CanCopy(f File) bool { return len(s.Unreadable) == 0 || f.IngestDay != NoDay }

// CheckCopy returns an error if one of the files fails CanCopy.
func (s *Snapshot) CheckCopy(files ...File) error {
	for _, f := range files {
		if !s.CanCopy(f) {
			return fmt.Errorf("%s may hold variants, so the engine that wrote it must rewrite it", f.Key)
		}
	}
	return nil
}

// FirstFault returns the error of a file that could not be opened, if there is one.
func (s *Snapshot) FirstFault() error {
	for _, f := range s.Files {
		if f.Fault != nil {
			return f.Fault
		}
	}
	return nil
}

// FileColumns returns the columns that are in the files: all but the partition columns.
func (s *Snapshot) FileColumns() *arrow.Schema { return Without(s.Schema, s.Partitions...) }
