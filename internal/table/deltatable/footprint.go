package deltatable

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

func (t *deltaTable) Footprint(ctx context.Context, vacuumAfter time.Duration) (sizes table.Footprint, _ error) {
	objects, err := t.log.Store.List(ctx, "", true)
	if err != nil {
		return sizes, err
	}
	now, err := t.Snapshot(ctx, table.View{})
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
		case strings.HasPrefix(object.Key, delta.LogFolder), object.Key == delta.MarkerKey,
			strings.HasPrefix(object.Key, digests.Folder), strings.HasPrefix(object.Key, retiredFolder):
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
	ctx context.Context, now *table.Snapshot, files []store.Object,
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
