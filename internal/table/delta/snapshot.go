package delta

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Snapshot is the state of a table at one version.
type Snapshot struct {
	Version  int64 // -1 before the table exists
	Protocol Protocol
	Metadata Metadata
	Txns     map[string]Txn

	files      map[fileID]*Add
	tombstones tombstones
	domains    map[string]*DomainMetadata
}

// fileID names a logical file: a data file, less the rows in a deletion vector.
type fileID struct{ path, vector string }

func idOf(path string, vector *DeletionVector) fileID {
	return fileID{store.Unescape(path), vector.ID()}
}

// NewSnapshot returns the state before the first commit.
func NewSnapshot() *Snapshot {
	return &Snapshot{
		Version: -1, Txns: map[string]Txn{},
		files: map[fileID]*Add{}, tombstones: newTombstones(), domains: map[string]*DomainMetadata{},
	}
}

// Exists reports whether the table has a commit.
func (s *Snapshot) Exists() bool { return s.Version >= 0 }

// Files returns the live files, oldest first.
func (s *Snapshot) Files() []*Add {
	return slices.SortedFunc(maps.Values(s.files), func(a, b *Add) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
	})
}

// FileCount returns the number of live files.
func (s *Snapshot) FileCount() int { return len(s.files) }

// clone returns a snapshot that later entries do not change. The actions are shared, since nothing changes them.
func (s *Snapshot) clone() *Snapshot {
	c := *s
	c.Txns, c.domains = maps.Clone(s.Txns), maps.Clone(s.domains)
	c.files, c.tombstones = maps.Clone(s.files), s.tombstones.clone()
	return &c
}

// IsLive reports whether a file is in the table, with the same rows deleted.
func (s *Snapshot) IsLive(file *Add) bool {
	return s.files[idOf(file.Path, file.DeletionVector)] != nil
}

// Apply moves the snapshot on to an entry's version.
func (s *Snapshot) Apply(entry *Entry) {
	// Removes go first: the order of lines means nothing, and a file that an entry
	// both removes and adds stays.
	for _, line := range entry.Lines {
		if line.Remove != nil {
			s.apply(Action{Remove: line.Remove})
		}
	}
	for _, line := range entry.Lines {
		line.Remove = nil
		s.apply(line.Action)
	}
	s.Version = entry.Version
}

func (s *Snapshot) apply(a Action) {
	switch {
	case a.Add != nil:
		s.files[idOf(a.Add.Path, a.Add.DeletionVector)] = a.Add
	case a.Remove != nil:
		s.tombstones.add(a.Remove)
		delete(s.files, a.Remove.id())
	case a.Txn != nil && a.Txn.isCleared():
		delete(s.Txns, a.Txn.AppID)
	case a.Txn != nil:
		s.Txns[a.Txn.AppID] = *a.Txn
	case a.Metadata != nil:
		s.Metadata = *a.Metadata
	case a.Protocol != nil:
		s.Protocol = *a.Protocol
	case a.DomainMetadata != nil && a.DomainMetadata.Removed:
		delete(s.domains, a.DomainMetadata.Domain)
	case a.DomainMetadata != nil:
		s.domains[a.DomainMetadata.Domain] = a.DomainMetadata
	}
}

// tombstoneGrace keeps a tombstone until a vacuum has had time to act on it.
const tombstoneGrace = 3 * 24 * time.Hour

// forgetExpired drops the tombstones and the temporary txns that are past their time.
func (s *Snapshot) forgetExpired(keepTombstones time.Duration) {
	age := max(keepTombstones, s.duration(TombstoneAgeProperty, DefaultTombstoneAge))
	s.tombstones.forgetBefore(time.Now().Add(-age).Add(-tombstoneGrace).UnixMilli())
	maps.DeleteFunc(s.Txns, func(app string, txn Txn) bool {
		idle := txn.LastUpdated != nil && time.Since(time.UnixMilli(*txn.LastUpdated)) > temporaryTxnAge
		return idle && strings.HasPrefix(app, TemporaryApp)
	})
}
