package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// History yields a log's entries, newest first, and ends after an error.
// It counts down, and lists the older part of the log only once it has met a missing entry.
func History(ctx context.Context, s store.Store) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		log, err := ListNewest(ctx, s)
		if err != nil {
			yield(nil, err)
			return
		}
		for version := log.Latest(); version >= 0; {
			entry, err := FindEntry(ctx, s, version)
			if entry == nil && err == nil {
				version, err = entryBefore(ctx, s, version)
			} else {
				version--
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if entry != nil && !yield(entry, nil) {
				return
			}
		}
	}
}

// entryBefore returns the newest entry that lies before a version, or -1.
func entryBefore(ctx context.Context, s store.Store, version int64) (int64, error) {
	log, err := listOldEnd(ctx, s, func(part *Log) bool { return part.Latest() >= version })
	if err != nil {
		return 0, err
	}
	later, _ := slices.BinarySearch(log.Entries, version)
	if later == 0 {
		return -1, nil
	}
	return log.Entries[later-1], nil
}

// SnapshotAt rebuilds the table as it was at a moment before its last commit.
// If the table did not exist then, neither does the snapshot.
func (t *Table) SnapshotAt(ctx context.Context, moment time.Time) (*Snapshot, error) {
	version, err := t.versionAt(ctx, moment)
	if err != nil || version < 0 {
		return NewSnapshot(), err
	}
	log := newLog(t.Store, version+1, nil)
	if err := log.listEarlier(ctx); err != nil {
		return nil, err
	}
	past, err := log.Snapshot(ctx, version)
	if errors.Is(err, errGap) || errors.Is(err, errSealed) || err == nil && !slices.Contains(log.Entries, version) {
		tooOld := fmt.Errorf("the log no longer reaches back to %s", moment.Format(time.RFC3339))
		return nil, errors.Join(tooOld, log.unreadable)
	}
	return past, err
}

// versionAt returns the version before the first one that was committed after a moment.
// It needs no listing: an entry that is missing was cleaned up, and so is older than any that is there.
func (t *Table) versionAt(ctx context.Context, moment time.Time) (int64, error) {
	var failure error
	firstLater := sort.Search(int(t.Version), func(version int) bool {
		entry, err := FindEntry(ctx, t.Store, int64(version))
		var committed time.Time
		if entry != nil {
			committed, err = entry.Time(ctx, t.Store)
		}
		failure = cmp.Or(failure, err)
		return committed.After(moment)
	})
	return int64(firstLater) - 1, failure
}
