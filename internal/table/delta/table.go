package delta

import (
	"context"
	"errors"
	"maps"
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
	// Followed, if set, is shown each entry that moves the snapshot on. A reload shows none, and replaces the Snapshot.
	Followed func(*Entry)
	// Preserve, if set, keeps what a checkpoint lacks of the entries before a version. It must succeed before they
	// are deleted, and before a checkpoint lets other engines delete them.
	Preserve func(ctx context.Context, t *Table, before int64) error

	// head is the newest log file that the snapshot includes. By the rule in lanes.go,
	// while the head is unchanged, a missing next entry means the end of the log. Once it is
	// gone, the next version may be one that was deleted, and no reader would see a commit there.
	head       logFile
	refreshed  time.Time // by the wall clock, which also runs while the machine sleeps
	checkpoint int64     // the newest one known

	seen, stored marker // what this Table has seen of the log, and what the marker file says
	seenSnapshot *Snapshot

	// These are for a log with several writers.
	crowd          crowd
	turns          turns
	caughtUp       time.Time // see remakeTime
	ownsCheckpoint bool      // see noteOwnVersion
}

type logFile struct {
	key   string
	entry *Entry // nil for a checkpoint
}

// A table that was idle this long also reads _last_checkpoint to see whether it fell behind,
// in case another engine cleans up in no particular order.
const idleAfter = time.Minute

// NewTable returns a table that has read nothing yet.
func NewTable(s store.Store) *Table {
	return &Table{Snapshot: NewSnapshot(), Store: s, crowd: newCrowd()}
}

// Fork returns a Table that knows what this one does, and goes on by itself. It makes no request.
func (t *Table) Fork() *Table {
	fork := *t
	fork.Snapshot, fork.Followed, fork.ownsCheckpoint = t.clone(), nil, false
	fork.seenSnapshot, fork.crowd.writers = fork.Snapshot, maps.Clone(t.crowd.writers)
	return &fork
}

// Refresh reads the commits that were made since the last call.
func (t *Table) Refresh(ctx context.Context) error { return t.refresh(ctx, 1) }

// refresh begins by asking for so many entries at once.
func (t *Table) refresh(ctx context.Context, atOnce int) error {
	if !t.Exists() {
		return t.reload(ctx)
	}
	var hinted int64
	if time.Since(t.refreshed) > idleAfter {
		hinted = t.hint(ctx)
	}
	if hinted > t.Version+defaultCheckpointInterval {
		return t.reload(ctx) // That is quicker than reading each entry since.
	}
	last, err := t.readOn(ctx, atOnce)
	if errors.Is(err, errSealed) {
		return t.reload(ctx)
	}
	if err != nil {
		return err
	}
	newest := t.head
	if last != nil {
		newest = logFile{EntryKey(last.Version), last}
	}
	unchanged, err := t.headUnchanged(ctx)
	if err != nil {
		return err
	}
	if !unchanged || hinted > t.Version {
		return t.reload(ctx)
	}
	t.setHead(newest)
	return nil
}

func (t *Table) advance(entry *Entry) {
	t.Apply(entry)
	t.crowd.note(entry)
	if t.Followed != nil {
		t.Followed(entry)
	}
	if entry.Version%defaultCheckpointInterval == 0 {
		t.forgetExpired(t.KeepTombstones)
	}
}

// setHead notes that the snapshot was just found to be the end of the log.
func (t *Table) setHead(head logFile) {
	t.head = head
	t.refreshed = time.Now().Round(0)
	t.markSeen()
}

// headUnchanged compares an entry's content, not just its presence: the table may have been
// made anew, or a writer that was paused may have put an entry where one was deleted.
func (t *Table) headUnchanged(ctx context.Context) (bool, error) {
	if t.head.entry == nil {
		return t.has(ctx, t.head.key)
	}
	data, err := store.Get(ctx, t.Store, t.head.key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && Sum(data) == t.head.entry.Sum, err
}

func (t *Table) has(ctx context.Context, key string) (bool, error) {
	_, err := t.Store.Stat(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (t *Table) reload(ctx context.Context) error {
	t.Snapshot, t.crowd = NewSnapshot(), newCrowd()
	if err := t.readMarker(ctx); err != nil {
		return err
	}
	log, err := t.listNewest(ctx)
	if err != nil {
		return err
	}
	built, err := log.rebuild(ctx, log.Latest())
	if err != nil {
		return err
	}
	if err := t.checkNotLost(ctx, built.Snapshot); err != nil {
		return err
	}
	if !built.Exists() {
		t.markSeen()
		return nil
	}
	newest := logFile{EntryKey(built.Version), built.last}
	if built.last == nil {
		newest.entry, err = readEntry(ctx, t.Store, built.Version)
	}
	if errors.Is(err, store.ErrNotFound) {
		newest.key, err = built.from.parts[0].Key, nil
	}
	if err != nil {
		return err
	}
	// A slow load can be overtaken by a clean-up. If what it began from is still there, it was not.
	origin := EntryKey(0)
	t.checkpoint = 0
	if built.from != nil {
		origin, t.checkpoint = built.from.parts[0].Key, built.from.version
	}
	if _, err := t.Store.Stat(ctx, origin); err != nil {
		return errors.New("the log was cleaned up while it was read: " + err.Error())
	}
	t.Snapshot = built.Snapshot
	t.setHead(newest)
	return nil
}

// LastCommit returns the time of the newest commit.
func (t *Table) LastCommit(ctx context.Context) (time.Time, error) {
	if t.head.entry != nil {
		return t.head.entry.Time(ctx, t.Store)
	}
	object, err := t.Store.Stat(ctx, t.head.key)
	return object.Modified.UTC(), err
}
