package table

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// Footprint tells what the bytes in a table's folder are, besides those of its live files.
type Footprint struct {
	// Waiting is the files that a vacuum will delete. The last of them is due at WaitingUntil.
	Waiting      int64
	WaitingUntil time.Time
	Log, Mirror  int64
	// Other is what no vacuum deletes, such as deletion vectors that are in use and a user's own files.
	Other int64
}

func (t *deltaTable) Footprint(ctx context.Context, vacuumAfter time.Duration) (sizes Footprint, _ error) {
	objects, err := t.log.Store.List(ctx, "", true)
	if err != nil {
		return sizes, err
	}
	now, err := t.Snapshot(ctx, View{})
	if err != nil {
		return sizes, err
	}
	unusedSince, err := t.unusedSince(ctx, now, withoutNestedTables(slices.Clone(objects)))
	if err != nil {
		return sizes, err
	}
	live := map[string]bool{}
	for _, f := range now.Files {
		live[f.Key] = true
	}
	for _, object := range objects {
		since, waits := unusedSince[object.Key]
		switch {
		case live[object.Key]:
		case strings.HasPrefix(object.Key, delta.LogFolder), object.Key == delta.MarkerKey:
			sizes.Log += object.Size
		case isInMirror(object):
			sizes.Mirror += object.Size
		case waits:
			sizes.Waiting += object.Size
			if due := since.Add(max(vacuumAfter, t.log.RemovedFileRetention())); due.After(sizes.WaitingUntil) {
				sizes.WaitingUntil = due
			}
		default:
			sizes.Other += object.Size
		}
	}
	return sizes, nil
}

// unusedSince returns, for each of the files that a vacuum will delete in time, when it was last needed.
func (t *deltaTable) unusedSince(
	ctx context.Context, now *Snapshot, files []store.Object,
) (map[string]time.Time, error) {
	removedAt, tableURL := map[string]time.Time{}, now.Store.URL("")
	err := t.log.EachTombstone(ctx, func(tombstone *delta.Remove) {
		key, _ := (&delta.Add{Path: tombstone.Path}).Key(tableURL) // What lies elsewhere is not listed either.
		// A file has a tombstone for each deletion vector that it has had. The last removal counts.
		if millis := tombstone.DeletionTimestamp; millis != nil && time.UnixMilli(*millis).After(removedAt[key]) {
			removedAt[key] = time.UnixMilli(*millis)
		}
	})
	if err != nil {
		return nil, err
	}
	needed, removed, err := t.namedFiles(ctx, now, endOfTime)
	if err != nil {
		return nil, err
	}
	since := map[string]time.Time{}
	for _, file := range t.sortOut(files, needed, removed, endOfTime, endOfTime).Deleted {
		since[file.Key] = cmp.Or(removedAt[file.Key], file.Modified)
	}
	return since, nil
}

// Footprint has only Other, since all of an archive's data files are live.
func (t *archiveTable) Footprint(ctx context.Context, _ time.Duration) (sizes Footprint, _ error) {
	objects, err := t.root.List(ctx, hive.TableFolder(t.ref.Folder), true)
	for _, object := range objects {
		if !hive.IsFileKey(object.Key) {
			sizes.Other += object.Size
		}
	}
	return sizes, err
}
