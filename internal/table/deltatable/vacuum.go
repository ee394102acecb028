package deltatable

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

// Vacuum also deletes the part of the log that has expired.
func (t *deltaTable) Vacuum(ctx context.Context, v table.Vacuum) (done table.Vacuumed, _ error) {
	began := time.Now()
	if err := t.refresh(ctx); err != nil || !t.log.Exists() {
		return done, err
	}
	files, err := listOwnFolder(ctx, t.log.Store)
	if err != nil {
		return done, err
	}
	unused, err := t.unusedAmong(ctx, files, began, v.Age)
	if err == nil {
		err = spareMirrored(ctx, v, files, &unused)
	}
	if err != nil {
		return done, err
	}
	if v.DryRun {
		return unused, nil
	}
	done.Spared, done.Age = unused.Spared, unused.Age
	if len(unused.Deleted) > 0 {
		metrics := map[string]int64{"numFilesToDelete": int64(len(unused.Deleted))}
		if err := t.fence(ctx, delta.Change{Operation: "VACUUM START", Metrics: metrics}); err != nil {
			return done, err
		}
		unused, err = t.unusedAmong(ctx, unused.Deleted, began, v.Age)
	}
	if err != nil || !t.log.Exists() {
		return done, err
	}
	deleted, err := table.DeleteAll(ctx, t.log.Store, unused.Deleted, v.Progress)
	done.Deleted = append(done.Deleted, unused.Deleted[:deleted]...)
	if err != nil {
		return done, err
	}
	_, err = t.log.CleanUp(ctx)
	return done, errors.Join(err, t.deleteOldDigests(ctx, files))
}

// leastDigestAge is how long the digests of requests stay even without their rows, so that a late
// resend does not bring erased rows back.
const leastDigestAge = 30 * 24 * time.Hour

// deleteOldDigests deletes those of the ingest days of which the table has no rows any more.
func (t *deltaTable) deleteOldDigests(ctx context.Context, files []store.Object) error {
	old := slices.DeleteFunc(slices.Clone(files), func(file store.Object) bool {
		_, isDigests := digests.DayOf(file.Key)
		return !isDigests || age(file.Modified) < leastDigestAge
	})
	if len(old) == 0 {
		return nil
	}
	now, err := t.describe(t.log.Snapshot, table.View{}, time.Time{})
	if err != nil {
		return err
	}
	hasRows, allFrom := map[vector.Day]bool{}, vector.Day(math.MaxInt32)
	for _, f := range now.Files {
		hasRows[f.IngestDay] = true
		if f.IngestDay == table.NoDay { // Another engine wrote it. No event is over a day later than its ingestion.
			allFrom = min(allFrom, f.Date)
		}
	}
	old = slices.DeleteFunc(old, func(file store.Object) bool {
		day, _ := digests.DayOf(file.Key)
		return hasRows[day] || day+1 >= allFrom
	})
	_, err = table.DeleteAll(ctx, t.log.Store, old, nil)
	return err
}

// spareMirrored takes out of the unused files those that the table's mirror still names.
func spareMirrored(ctx context.Context, v table.Vacuum, all []store.Object, unused *table.Vacuumed) error {
	if v.Mirrored == nil || !slices.ContainsFunc(all, isInMirror) {
		return nil
	}
	named, err := v.Mirrored(ctx, unused.Age)
	unused.Deleted = slices.DeleteFunc(unused.Deleted, func(o store.Object) bool { return named[o.Key] })
	return err
}

func isInMirror(o store.Object) bool { return strings.HasPrefix(o.Key, table.MirrorFolder) }

// unusedAmong returns those of the files that no version had needed for an age when the vacuum began.
func (t *deltaTable) unusedAmong(
	ctx context.Context, files []store.Object, began time.Time, leastAge time.Duration,
) (unused table.Vacuumed, _ error) {
	now, err := t.Snapshot(ctx, table.View{ForChange: true})
	if errors.Is(err, table.ErrEmpty) {
		return unused, nil
	}
	if err != nil {
		return unused, err
	}
	leastAge = max(leastAge, t.log.RemovedFileRetention())
	cutoff := began.Add(-leastAge)
	needed, removed, err := t.namedFiles(ctx, now, cutoff)
	if err != nil {
		return unused, err
	}
	unused = t.sortOut(files, needed, removed, cutoff, cutoff)
	unused.Age = leastAge
	return unused, nil
}

// sortOut returns the files that are not needed, and were written by a cutoff.
// Those that were removed have one cutoff, and those that were never committed another.
func (t *deltaTable) sortOut(
	files []store.Object, needed, removed map[string]bool, removedCutoff, uncommittedCutoff time.Time,
) (unused table.Vacuumed) {
	var created time.Time
	if millis := t.log.Metadata.CreatedTime; millis != nil {
		created = time.UnixMilli(*millis)
	}
	for _, file := range files {
		switch {
		case needed[file.Key], needed[path.Base(file.Key)], file.Modified.After(removedCutoff):
		case removed[file.Key]:
			unused.Deleted = append(unused.Deleted, file)
		case !isTableFile(file.Key, t.log.Metadata.PartitionColumns), file.Modified.After(uncommittedCutoff):
		case file.Modified.Before(created): // It may belong to a table that was here before, and lost its log.
			unused.Spared++
		default: // It was never committed.
			unused.Deleted = append(unused.Deleted, file)
		}
	}
	return unused
}

// namedFiles returns the keys of the data files and deletion vectors that the log names: those
// that were still in use at the cutoff, and those that have been removed.
func (t *deltaTable) namedFiles(
	ctx context.Context, now *table.Snapshot, cutoff time.Time,
) (needed, removed map[string]bool, _ error) {
	needed, removed = map[string]bool{}, map[string]bool{}
	tableURL := now.Store.URL("")
	note := func(in map[string]bool, filePath string, deletions *delta.DeletionVector) {
		// What lies outside the folder has no key, and is not listed either.
		file, _ := (&delta.Add{Path: filePath}).Key(tableURL)
		vectorFile, err := deletions.Key(tableURL)
		if err != nil { // Its absolute path may be this folder, as another engine spells it.
			vectorFile = path.Base(deletions.PathOrInlineDv)
		}
		in[file], in[vectorFile] = true, true
	}
	for _, f := range now.Files {
		note(needed, f.Path, f.Deletions)
	}
	err := t.log.EachTombstone(ctx, func(tombstone *delta.Remove) {
		note(removed, tombstone.Path, tombstone.DeletionVector)
		if tombstone.DeletionTimestamp != nil && *tombstone.DeletionTimestamp > cutoff.UnixMilli() {
			note(needed, tombstone.Path, tombstone.DeletionVector)
		}
	})
	return needed, removed, err
}

// fence takes the next version. A commit that was stuck on its way, for however long, has
// now either landed or lost its place. When it is planned again, it finds that its files are stale.
func (t *deltaTable) fence(ctx context.Context, change delta.Change) error {
	_, err := t.log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		if !s.Exists() {
			return nil, nil
		}
		return &change, nil
	})
	return err
}
