package digests

import (
	"context"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// firstUnsavedTxn has as its version that of the first commit whose run may be in no file.
// A table in which no commit has named a request lacks it.
const firstUnsavedTxn = delta.NoWriter + "digests"

const (
	// Runs are saved after so many versions, or as often as checkpoints if those come sooner.
	saveVersions = 100
	// They are also saved after so many requests, which take 7 MB of the log.
	saveRequests = 500_000
	// After so many versions, the writers to whom it fell have failed, and any writer saves them.
	overdueVersions = 3 * saveVersions
)

// savedMark says that this writer has saved a table's runs before a version.
type savedMark struct {
	tableID string
	before  int64
}

func (x *Index) hasNamedAny() bool {
	_, exists := x.log.Txns[firstUnsavedTxn]
	return exists
}

func (x *Index) firstUnsaved() int64 {
	if !x.hasNamedAny() {
		return x.log.Version + 1
	}
	return x.log.Txns[firstUnsavedTxn].Version
}

// Txns returns what the next commit is to set. It depends on whether that names any request.
func (x *Index) Txns(namesRequests bool) map[string]int64 {
	if namesRequests && !x.hasNamedAny() {
		return map[string]int64{firstUnsavedTxn: x.log.Version + 1}
	}
	saved := x.saved.Load()
	if saved != nil && saved.tableID == x.log.Metadata.ID && saved.before > x.firstUnsaved() {
		return map[string]int64{firstUnsavedTxn: saved.before}
	}
	return nil
}

// JustFilledLog reports whether the newest commit, which is the caller's own, took the unsaved requests past
// a multiple of saveRequests. It is then time for a checkpoint too, so that other engines need not parse them.
func (x *Index) JustFilledLog() bool {
	var before, after int
	for _, r := range x.unsaved() {
		after += r.count()
		if r.version < x.log.Version {
			before += r.count()
		}
	}
	return x.following == x.log.Snapshot && after/saveRequests > before/saveRequests
}

func (x *Index) unsaved() []run {
	first := x.firstUnsaved()
	return slices.DeleteFunc(slices.Clone(x.runs), func(r run) bool { return r.version < first })
}

// DueSave returns the work of saving runs, or nil unless that falls to the writer of the newest commit.
// The work may run on another goroutine.
func (x *Index) DueSave(ctx context.Context) (save func(context.Context) error, _ error) {
	versions := x.log.Version + 1 - x.firstUnsaved()
	isRound := x.log.Version > 0 && x.log.Version%min(x.log.CheckpointInterval(), saveVersions) == 0
	if versions <= 0 || !isRound && versions < overdueVersions && !x.JustFilledLog() {
		return nil, nil
	}
	if err := x.load(ctx); err != nil {
		return nil, err
	}
	folder, runs, mark := x.log.Store, x.unsaved(), savedMark{x.log.Metadata.ID, x.log.Version + 1}
	return func(ctx context.Context) error {
		err := writeFiles(ctx, folder, mark.tableID, runs)
		if err == nil {
			x.saved.Store(&mark)
		}
		return err
	}, nil
}

// SaveBefore makes sure that the runs before a version are in files, so that their entries may be deleted.
func SaveBefore(ctx context.Context, log *delta.Table, version int64) error {
	if log.Version < version {
		if err := log.Refresh(ctx); err != nil {
			return err
		}
	}
	x := newIndex(log)
	if x.firstUnsaved() >= version {
		return nil
	}
	if err := x.load(ctx); err != nil {
		return err
	}
	going := slices.DeleteFunc(x.runs, func(r run) bool { return r.version >= version })
	return writeFiles(ctx, log.Store, log.Metadata.ID, going)
}
