package table

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Purge says how to delete all that a table keeps of its past.
type Purge struct {
	// Mirrored is called if the table has a MirrorFolder, before anything is deleted.
	// It must leave the mirror with no snapshot from before the call.
	Mirrored func(context.Context) error
	// Progress is told how many data files have been deleted, and then how many files of the log.
	Progress Progress
}

// Purged tells what a purge did.
type Purged struct {
	Files, LogFiles int
	// Uncommitted has the data files in the table's folder that no version names, and that had to stay.
	// A commit in flight may be about to name them, or they are older than the table.
	Uncommitted *Snapshot
}

const deletesAtOnce = 16

// Purge is a vacuum that keeps no removed file, whatever the table's properties ask, and no earlier part of the log.
// It is as safe beside writers as a vacuum is: it takes a version first, and spares young uncommitted files.
func (t *deltaTable) Purge(ctx context.Context, p Purge) (done Purged, _ error) {
	began := time.Now()
	files, err := listOwnFolder(ctx, t.log.Store)
	if err != nil {
		return done, err
	}
	if err := t.fence(ctx, delta.Change{Operation: "PURGE"}); err != nil {
		return done, err
	}
	if !t.log.Exists() {
		return done, ErrEmpty
	}
	now, err := t.describe(t.log.Snapshot, View{}, time.Time{})
	if err != nil {
		return done, err
	}
	needed, removed, err := t.namedFiles(ctx, now, endOfTime)
	if err != nil {
		return done, err
	}
	unused := t.sortOut(files, needed, removed, endOfTime, began.Add(-MinVacuumAge)).Deleted
	done.Uncommitted = uncommittedAmong(now, files, needed, unused)
	if err := t.log.Checkpoint(ctx); err != nil {
		return done, err
	}
	if p.Mirrored != nil && slices.ContainsFunc(files, isInMirror) {
		if err := p.Mirrored(ctx); err != nil {
			return done, err
		}
	}
	done.Files, err = DeleteAll(ctx, t.log.Store, unused, p.Progress)
	if err != nil {
		return done, err
	}
	done.LogFiles, err = t.log.DeleteHistory(ctx, p.Progress.Tell)
	return done, err
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// uncommittedAmong returns a snapshot of the data files that are neither needed nor unused.
func uncommittedAmong(now *Snapshot, all []store.Object, needed map[string]bool, unused []store.Object) *Snapshot {
	going := map[string]bool{}
	for _, object := range unused {
		going[object.Key] = true
	}
	var files []File
	for _, object := range all {
		isData := isTableFile(object.Key, now.Partitions) && !deletionVectorPath.MatchString(object.Key)
		if isData && !needed[object.Key] && !going[object.Key] {
			files = append(files, File{
				Key: object.Key, Size: object.Size, Written: object.Modified, Date: NoDay, IngestDay: NoDay,
				partition: partitionInPath(object.Key),
			})
		}
	}
	return now.WithFiles(files)
}

// DeleteAll deletes objects, several at once and so in no particular order. It returns how many have gone.
func DeleteAll(ctx context.Context, s store.Store, objects []store.Object, progress Progress) (deleted int, _ error) {
	for some := range slices.Chunk(objects, deletesAtOnce) {
		var deletes errgroup.Group
		for _, object := range some {
			deletes.Go(func() error {
				chance.Yield(ctx, "delete "+s.URL(object.Key))
				return s.Delete(ctx, object.Key)
			})
		}
		if err := cmp.Or(deletes.Wait(), ctx.Err()); err != nil {
			return deleted, err
		}
		deleted += len(some)
		progress.Tell(int64(deleted), int64(len(objects)))
	}
	return deleted, nil
}

// Purge does nothing, since an archive keeps no past.
func (*archiveTable) Purge(context.Context, Purge) (Purged, error) { return Purged{}, nil }
