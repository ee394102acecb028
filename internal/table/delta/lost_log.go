package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// ErrLogLost means that a table's log, or its newest part, has gone while its files are still there.
// A commit would hide their rows for good.
var ErrLogLost = errors.New("the table's _delta_log is lost")

// MarkerKey names an object that lies beside the log, and outlasts it. It tells a lost log
// from the files of a first commit that is still on its way.
const MarkerKey = "_lakehouse_table"

// marker says that the log of a table had reached a version. It is stored as JSON.
type marker struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
}

// The stored marker is brought up to date after this many versions.
const markEvery = 100

// markSeen remembers that the log has reached the current snapshot, so that a later loss can be noticed.
func (t *Table) markSeen() {
	t.seen = marker{t.Metadata.ID, t.Version}
	t.seenSnapshot = t.Snapshot
}

// LastSeenID returns the table's id as of the last time that its log could be read, or "" if there was none.
func (t *Table) LastSeenID() string { return t.seen.ID }

// SaveMarker stores what is known of the log, if the stored marker is far behind or the log is lost.
func (t *Table) SaveMarker(ctx context.Context) error {
	allowedLag := int64(markEvery - 1)
	if !t.Exists() {
		allowedLag = 0
	}
	if t.seen.ID == "" || t.stored.ID == t.seen.ID && t.seen.Version-t.stored.Version <= allowedLag {
		return nil
	}
	// In a power cut, the marker must not outlive the commit that it names.
	if err := t.Sync(); err != nil {
		return err
	}
	data, _ := json.Marshal(t.seen) // A string and a number always encode.
	if err := t.Store.Put(ctx, MarkerKey, store.Bytes(data)); err != nil {
		return err
	}
	t.stored = t.seen
	return nil
}

// readMarker must come before the log is listed, so that the log cannot seem to be behind it.
func (t *Table) readMarker(ctx context.Context) error {
	data, err := store.Get(ctx, t.Store, MarkerKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	t.stored = marker{}
	_ = json.Unmarshal(data, &t.stored) // A missing or broken marker counts as none.
	return nil
}

// checkNotLost compares what the log gives with what it is known to have held.
// If the whole folder has gone, there is simply no table.
func (t *Table) checkNotLost(ctx context.Context, found *Snapshot) error {
	if found.Exists() {
		return cmp.Or(t.checkNotBehind(found, t.seen), t.checkNotBehind(found, t.stored))
	}
	remains, err := t.hasRemains(ctx)
	if !remains {
		return err
	}
	return fmt.Errorf("%s: %w; put it back, or move the whole folder away to begin again", t.Store.URL(""), ErrLogLost)
}

// hasRemains looks for the marker, and for the newest file that the table was seen to have.
func (t *Table) hasRemains(ctx context.Context) (bool, error) {
	if t.stored.ID != "" || t.seen.ID == "" || len(t.seenSnapshot.files) == 0 {
		return t.stored.ID != "", nil
	}
	files := t.seenSnapshot.Files()
	key, err := files[len(files)-1].Key(t.Store.URL(""))
	if err != nil {
		return false, nil // It lay outside the folder.
	}
	return t.has(ctx, key)
}

// checkNotBehind fails for a log that is being put back, and still lacks its newest entries.
func (t *Table) checkNotBehind(found *Snapshot, known marker) error {
	if found.Metadata.ID != known.ID || known.ID == "" || found.Version >= known.Version {
		return nil
	}
	return fmt.Errorf("%s: %w in part: it ends at version %d, but had reached %d; "+
		"put the rest back, or delete %s and restart to go on without it",
		t.Store.URL(""), ErrLogLost, found.Version, known.Version, MarkerKey)
}
