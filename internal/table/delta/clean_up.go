package delta

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

const sidecarFolder = LogFolder + "_sidecars/"

// CleanUp deletes the part of the log that has expired, as "Metadata Cleanup" in
// the protocol orders. It goes oldest first, which Table relies on.
func (t *Table) CleanUp(ctx context.Context) (deleted int, _ error) {
	if strings.EqualFold(t.Metadata.Configuration["delta.enableExpiredLogCleanup"], "false") {
		return 0, nil
	}
	cutoff := time.Now().Add(-t.duration("delta.logRetentionDuration", 30*24*time.Hour)).Truncate(24 * time.Hour)
	return t.cleanUpTo(ctx, cutoff)
}

func (t *Table) cleanUpTo(ctx context.Context, cutoff time.Time) (deleted int, _ error) {
	reachesCutoff := func(part *Log) bool {
		return len(part.Entries) > 0 && part.modified[part.Entries[len(part.Entries)-1]].After(cutoff)
	}
	l, err := listOldEnd(ctx, t.Store, reachesCutoff)
	if err != nil {
		return 0, err
	}
	keep := l.oldestToKeep(cutoff)
	if keep == nil {
		return 0, nil
	}
	deleted, err = t.deleteBefore(ctx, l, *keep, false, func(int64, int64) {})
	if err != nil || deleted == 0 {
		return deleted, err
	}
	// Sidecars of the last day are spared, since their checkpoint may still be under way.
	return deleted, cleanUpSidecars(ctx, t.Store, keep.version, time.Now().Add(-24*time.Hour).Truncate(24*time.Hour))
}

// DeleteHistory deletes all of the log before the snapshot's version, which must have a checkpoint.
// It does so whatever the table's properties say of keeping the log.
func (t *Table) DeleteHistory(ctx context.Context, progress func(done, total int64)) (deleted int, _ error) {
	l, err := listWhole(ctx, t.Store)
	if err != nil {
		return 0, err
	}
	// A later checkpoint does as well, if another clean-up has taken this one.
	at := slices.IndexFunc(l.checkpoints, func(c checkpoint) bool { return c.version >= t.Version })
	if at < 0 {
		return 0, fmt.Errorf("the log has no checkpoint of version %d", t.Version)
	}
	keep := l.checkpoints[at]
	deleted, err = t.deleteBefore(ctx, l, keep, true, progress)
	if err != nil {
		return deleted, err
	}
	return deleted, cleanUpSidecars(ctx, t.Store, keep.version, l.modified[keep.version])
}

// deleteBefore deletes what a checkpoint replaces. lanes.go tells in what order it may.
func (t *Table) deleteBefore(
	ctx context.Context, l *Log, keep checkpoint, inLanes bool, progress func(done, total int64),
) (deleted int, _ error) {
	if l.keys[0] >= keyPrefix(keep.version) {
		return 0, nil
	}
	firstKept, _ := slices.BinarySearch(l.keys, keyPrefix(keep.version))
	expired := l.keys[:firstKept]
	// Dropping a feature leaves checkpoints that hide its commits from the readers that lack it.
	// They may go only with all history up to this version, and only after those commits.
	boundary := t.Metadata.Configuration["delta.requireCheckpointProtectionBeforeVersion"]
	if boundary != "" {
		protected, err := strconv.ParseInt(boundary, 10, 64)
		if err != nil || keep.version < protected {
			return 0, nil
		}
		if l.keys[0] < keyPrefix(protected) {
			expired, inLanes = checkpointsLast(expired), false
		}
	}
	if _, err := readCheckpoint(ctx, l.store, keep); err != nil {
		return 0, err // Delete nothing unless the checkpoint that replaces it can be read.
	}
	if err := t.preserve(ctx, keep.version); err != nil {
		return 0, err
	}
	lanes := [][]string{expired}
	if inLanes {
		lanes = t.lanesOf(l, expired, keep.version)
	}
	return deleteLanes(ctx, l.store, lanes, func(done int) { progress(int64(done), int64(len(expired))) })
}

func (t *Table) preserve(ctx context.Context, before int64) error {
	if t.Preserve == nil {
		return nil
	}
	return t.Preserve(ctx, t, before)
}

// oldestToKeep returns the newest checkpoint that has expired, or nil if nothing may go.
func (l *Log) oldestToKeep(cutoff time.Time) (keep *checkpoint) {
	expired := int64(-1)
	for _, version := range l.Entries {
		if !l.modified[version].After(cutoff) {
			expired = version
		}
	}
	for _, c := range l.checkpoints {
		if c.version <= expired {
			keep = &c
		}
	}
	return keep
}

func checkpointsLast(keys []string) []string {
	var others, checkpoints []string
	for _, key := range keys {
		if strings.Contains(key, ".checkpoint.") {
			checkpoints = append(checkpoints, key)
		} else {
			others = append(others, key)
		}
	}
	return append(others, checkpoints...)
}

// cleanUpSidecars deletes each sidecar that was written by the cutoff, unless a checkpoint from firstKept on names it.
// Any later checkpoint may name an old sidecar, so a log that has sidecars must be listed whole.
func cleanUpSidecars(ctx context.Context, s store.Store, firstKept int64, cutoff time.Time) error {
	sidecars, err := s.List(ctx, sidecarFolder, false)
	if err != nil || len(sidecars) == 0 {
		return err
	}
	l, err := listWhole(ctx, s)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, c := range l.checkpoints {
		if c.version < firstKept {
			continue
		}
		data, err := store.Get(ctx, l.store, c.parts[0].Key)
		if err != nil {
			return err
		}
		err = eachCheckpointRow(ctx, c.parts[0].Key, data, func(row checkpointRow) {
			if row.Sidecar != nil {
				named[row.Sidecar.key()] = true
			}
		})
		if err != nil {
			return err
		}
	}
	for _, sidecar := range sidecars {
		if named[sidecar.Key] || sidecar.Modified.After(cutoff) || !strings.HasSuffix(sidecar.Key, ".parquet") {
			continue
		}
		if err := l.store.Delete(ctx, sidecar.Key); err != nil {
			return err
		}
	}
	return nil
}
