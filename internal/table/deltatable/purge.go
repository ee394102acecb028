package deltatable

import (
	"context"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Purge is a vacuum that keeps no removed file, whatever the table's properties ask, and no earlier part of the log.
// It is as safe beside writers as a vacuum is: it takes a version first, and spares young uncommitted files.
func (t *deltaTable) Purge(ctx context.Context, p table.Purge) (done table.Purged, _ error) {
	began := time.Now()
	files, err := listOwnFolder(ctx, t.log.Store)
	if err != nil {
		return done, err
	}
	if err := t.fence(ctx, delta.Change{Operation: "PURGE"}); err != nil {
		return done, err
	}
	if !t.log.Exists() {
		return done, table.ErrEmpty
	}
	now, err := t.describe(t.log.Snapshot, table.View{}, time.Time{})
	if err != nil {
		return done, err
	}
	needed, removed, err := t.namedFiles(ctx, now, endOfTime)
	if err != nil {
		return done, err
	}
	unused := t.sortOut(files, needed, removed, endOfTime, began.Add(-table.MinVacuumAge)).Deleted
	done.Uncommitted = uncommittedAmong(now, files, needed, unused)
	if err := t.log.Checkpoint(ctx); err != nil {
		return done, err
	}
	if p.Mirrored != nil && slices.ContainsFunc(files, isInMirror) {
		if err := p.Mirrored(ctx); err != nil {
			return done, err
		}
	}
	done.Files, err = table.DeleteAll(ctx, t.log.Store, unused, p.Progress)
	if err != nil {
		return done, err
	}
	done.LogFiles, err = t.log.DeleteHistory(ctx, p.Progress.Tell)
	return done, err
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// uncommittedAmong returns a snapshot of the data files that are neither needed nor unused.
func uncommittedAmong(
	now *table.Snapshot, all []store.Object, needed map[string]bool, unused []store.Object,
) *table.Snapshot {
	going := map[string]bool{}
	for _, object := range unused {
		going[object.Key] = true
	}
	var files []table.File
	for _, object := range all {
		isData := isTableFile(object.Key, now.Partitions) && !deletionVectorPath.MatchString(object.Key)
		if isData && !needed[object.Key] && !going[object.Key] {
			files = append(files, table.UnloggedFile(object))
		}
	}
	return now.WithFiles(files)
}
