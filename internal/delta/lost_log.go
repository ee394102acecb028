package delta

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/store"
)

// ErrLogLost means that a table's log, or its newest part, has gone while its files are still there.
// A commit would hide their rows for good.
var ErrLogLost = errors.New("the table's _delta_log is lost")

// MarkerKey names an object that lies beside the log, and outlasts it. It tells a lost
// log from the files of a first commit that is still on its way.
const MarkerKey = "_lakehouse_table"

// lastSeen is what a Table knows of its log while it reads it anew.
type lastSeen struct {
	id       string
	version  int64
	snapshot *Snapshot // nil if there was no table
}

// remember notes the snapshot, which is known to be in the log.
func (t *Table) remember() { t.seen = lastSeen{t.Metadata.ID, t.Version, t.Snapshot} }

// LastSeenID returns the table's id as of the last time that its log could be read, or "" if there was none.
func (t *Table) LastSeenID() string { return t.seen.id }

// Mark writes the marker of a table that exists, unless it is there.
func (t *Table) Mark(ctx context.Context) error {
	if !t.Exists() || t.marked == t.Metadata.ID {
		return nil
	}
	found, err := exists(ctx, t.Store, MarkerKey)
	if err != nil {
		return err
	}
	if !found {
		// In a power cut, the marker must not outlive the first commit.
		if err := t.Settle(); err != nil {
			return err
		}
		const text = "Lakehouse writes to the Delta table in this folder. It stops if _delta_log goes missing.\n"
		if err := t.Store.Put(ctx, MarkerKey, store.Bytes([]byte(text))); err != nil {
			return err
		}
	}
	t.marked = t.Metadata.ID
	return nil
}

// listSurvivingLog lists the log, and fails if there is none where there has been one.
// If the whole folder has gone, the log is simply empty.
func (t *Table) listSurvivingLog(ctx context.Context) (*Log, error) {
	log, err := ListLog(ctx, t.Store)
	if err != nil || log.Latest() >= 0 {
		return log, err
	}
	remains, err := t.hasRemains(ctx)
	if err != nil || !remains {
		return log, err
	}
	// Another writer may have made the table since the first listing.
	log, err = ListLog(ctx, t.Store)
	if err != nil || log.Latest() >= 0 {
		return log, err
	}
	return nil, fmt.Errorf("%s: %w; put it back, or move the whole folder away to begin again", t.Store.URL(""), ErrLogLost)
}

// hasRemains looks for the marker, and for the newest file that the table was seen to have.
func (t *Table) hasRemains(ctx context.Context) (bool, error) {
	found, err := exists(ctx, t.Store, MarkerKey)
	if found || err != nil || t.seen.snapshot == nil || t.seen.snapshot.FileCount() == 0 {
		return found, err
	}
	files := t.seen.snapshot.Files()
	key, err := files[len(files)-1].Key(t.Store.URL(""))
	if err != nil {
		return false, nil // It lay outside the folder.
	}
	return exists(ctx, t.Store, key)
}

// checkNotBehind fails for a log that is being put back, and still lacks its newest entries.
func (t *Table) checkNotBehind(found *Snapshot) error {
	if t.seen.snapshot == nil || found.Metadata.ID != t.seen.id || found.Version >= t.seen.version {
		return nil
	}
	return fmt.Errorf("%s: %w in part: it ends at version %d, but had reached %d; put the rest back, or restart to go on without it",
		t.Store.URL(""), ErrLogLost, found.Version, t.seen.version)
}

func exists(ctx context.Context, s store.Store, key string) (bool, error) {
	_, err := s.Stat(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
