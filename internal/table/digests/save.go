package digests

import (
	"context"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// firstUnsavedTxn names the txn that says from which commit on the runs may be only in the log.
// A table in which no commit has named a request lacks it.
const firstUnsavedTxn = delta.NoWriter + "digests"

// fullLog is how many requests may wait for a checkpoint. They take 7 MB of the log.
const fullLog = 500_000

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
	if saved != nil && x.hasNamedAny() && saved.tableID == x.log.Metadata.ID && saved.before > x.firstUnsaved() {
		return map[string]int64{firstUnsavedTxn: saved.before}
	}
	return nil
}

// JustFilledLog reports whether the newest commit, which is the caller's own, took the unsaved requests past
// a multiple of fullLog. It is then time for a checkpoint, so that other engines need not parse them.
func (x *Index) JustFilledLog() bool {
	var before, after int
	for _, r := range x.unsaved() {
		after += r.count()
		if r.version < x.log.Version {
			before += r.count()
		}
	}
	return x.following == x.log.Snapshot && after/fullLog > before/fullLog
}

func (x *Index) unsaved() []run {
	first := x.firstUnsaved()
	return slices.DeleteFunc(slices.Clone(x.runs), func(r run) bool { return r.version < first })
}

// PrepareSave returns the work of saving the runs that are only in the log. It may run on another goroutine.
// Once it has succeeded, Txns tells the other writers.
func (x *Index) PrepareSave(ctx context.Context) (save func(context.Context) error, _ error) {
	if err := x.load(ctx); err != nil {
		return nil, err
	}
	folder, runs, mark := x.log.Store, x.unsaved(), savedMark{x.log.Metadata.ID, x.log.Version + 1}
	return func(ctx context.Context) error {
		err := saveRuns(ctx, folder, mark, runs)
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
	return saveRuns(ctx, log.Store, savedMark{log.Metadata.ID, version}, going)
}

func saveRuns(ctx context.Context, s store.Store, mark savedMark, runs []run) error {
	if err := writeFiles(ctx, s, mark.tableID, runs); err != nil {
		return err
	}
	return writeOffsets(ctx, s, mark.tableID, runs, mark.before)
}
