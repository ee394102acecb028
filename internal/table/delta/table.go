package delta

import (
	"context"
	"errors"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Table follows a table's log.
type Table struct {
	// Snapshot is the state at the last Refresh or Commit.
	*Snapshot
	Store store.Store
	// KeepTombstones is the least time for which removed files are remembered.
	KeepTombstones time.Duration

	anchor     anchor
	refreshed  time.Time
	checkpoint int64 // the newest one known

	seen, stored marker // what this Table has seen of the log, and what the folder says
	seenSnapshot *Snapshot
}

// An anchor is a log file from which the snapshot was carried forward. Clean-up
// deletes oldest first, so while the anchor is still there, "no next entry" means
// the end of the log. Once it is gone, the next version may be one that was
// deleted, and a commit there would be invisible to every reader.
type anchor struct {
	key   string
	entry *Entry // nil for a checkpoint
}

// A table that was idle this long also asks the hint file whether it fell behind,
// in case another engine cleans up in no particular order.
const idleAfter = time.Minute

// NewTable returns a table that has read nothing yet.
func NewTable(s store.Store) *Table { return &Table{Snapshot: NewSnapshot(), Store: s} }

// Open reads the table in a store. It may not exist yet.
func Open(ctx context.Context, s store.Store) (*Table, error) {
	t := NewTable(s)
	return t, t.Refresh(ctx)
}

// Refresh reads the commits that were made since the last call.
func (t *Table) Refresh(ctx context.Context) error {
	if !t.Exists() {
		return t.reload(ctx)
	}
	newest := t.anchor
	for {
		entry, err := ReadEntry(ctx, t.Store, t.Version+1)
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		if err != nil {
			return err
		}
		t.advance(entry)
		newest = anchor{EntryKey(entry.Version), entry}
	}
	held, err := t.anchorHolds(ctx)
	if err != nil {
		return err
	}
	if !held || time.Now().Round(0).Sub(t.refreshed) > idleAfter && t.hint(ctx) > t.Version {
		return t.reload(ctx)
	}
	t.anchor, t.refreshed = newest, time.Now().Round(0)
	t.remember()
	return nil
}

func (t *Table) advance(entry *Entry) {
	if t.Apply(entry); entry.Version%defaultCheckpointInterval == 0 {
		t.expireTombstones(t.KeepTombstones)
	}
}

// anchorHolds compares content, not just presence: the table may have been made
// anew, or a writer that slept may have put an entry where one was deleted.
func (t *Table) anchorHolds(ctx context.Context) (held bool, err error) {
	if t.anchor.entry == nil {
		_, err = t.Store.Stat(ctx, t.anchor.key)
		held = err == nil
	} else {
		var data []byte
		data, err = store.Get(ctx, t.Store, t.anchor.key)
		held = err == nil && Sum(data) == t.anchor.entry.Sum
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return held, err
}

func (t *Table) reload(ctx context.Context) error {
	t.Snapshot = NewSnapshot()
	if err := t.readMarker(ctx); err != nil {
		return err
	}
	log, err := ListLog(ctx, t.Store)
	if err != nil {
		return err
	}
	snapshot, from, err := log.rebuild(ctx, log.Latest())
	if err != nil {
		return err
	}
	if err := t.checkNotLost(ctx, snapshot); err != nil {
		return err
	}
	if !snapshot.Exists() {
		t.remember()
		return nil
	}
	newest := anchor{key: EntryKey(snapshot.Version)}
	newest.entry, err = ReadEntry(ctx, t.Store, snapshot.Version)
	if errors.Is(err, store.ErrNotFound) && from != nil && from.version == snapshot.Version {
		newest.key, err = from.parts[0].Key, nil
	}
	if err != nil {
		return err
	}
	// A slow load can be overtaken by a clean-up. If what it began from is still there, it was not.
	origin := EntryKey(0)
	if t.checkpoint = 0; from != nil {
		origin, t.checkpoint = from.parts[0].Key, from.version
	}
	if _, err := t.Store.Stat(ctx, origin); err != nil {
		return errors.New("the log was cleaned up while it was read: " + err.Error())
	}
	t.Snapshot, t.anchor, t.refreshed = snapshot, newest, time.Now().Round(0)
	t.remember()
	return nil
}

// LastCommit returns the time of the newest commit.
func (t *Table) LastCommit(ctx context.Context) (time.Time, error) {
	if t.anchor.entry != nil {
		return t.anchor.entry.Time(ctx, t.Store)
	}
	object, err := t.Store.Stat(ctx, t.anchor.key)
	return object.Modified.UTC(), err
}
