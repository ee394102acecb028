package upkeep

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Unused lists the table's data files that no version has needed for the given time:
// removed ones, and ones that were never committed. Below lake.MinVacuumAge, it may
// list a file that a commit in flight is about to name.
func Unused(ctx context.Context, table *delta.Table, age time.Duration) ([]store.Object, error) {
	cutoff := time.Now().Add(-age)
	if err := table.Refresh(ctx); err != nil || !table.Exists() {
		return nil, err
	}
	files, err := dataFiles(ctx, table.Store, "", table.Metadata.PartitionColumns)
	if err != nil {
		return nil, err
	}
	return unusedAmong(ctx, table, files, cutoff)
}

func unusedAmong(ctx context.Context, table *delta.Table, files []store.Object, cutoff time.Time) ([]store.Object, error) {
	t, err := view(ctx, table)
	if err != nil || !table.Exists() {
		return nil, err
	}
	needed, removed := map[string]bool{}, map[string]bool{}
	for _, f := range t.Files {
		needed[f.Key] = true
	}
	for _, tombstone := range table.Tombstones() {
		key, err := (&delta.Add{Path: tombstone.Path}).Key(table.Store.URL(""))
		if err != nil {
			continue // It lies outside the folder.
		}
		removed[key] = true
		if tombstone.DeletionTimestamp != nil && *tombstone.DeletionTimestamp > cutoff.UnixMilli() {
			needed[key] = true
		}
	}
	// A file that the log does not name is an orphan only if it was written in the table's lifetime, and
	// is under no lease. An older one may belong to a table that was here before, and whose log was lost.
	var created time.Time
	if millis := table.Metadata.CreatedTime; millis != nil {
		created = time.UnixMilli(*millis)
	}
	leased := lake.LeasedSince(table.Snapshot)
	return slices.DeleteFunc(files, func(o store.Object) bool {
		orphan := !o.Modified.Before(created) && !o.Modified.After(leased)
		return needed[o.Key] || o.Modified.After(cutoff) || !removed[o.Key] && !orphan
	}), nil
}

// fence takes the next version. A commit that was stuck on its way, for however long,
// has now either landed or lost its place; and planned again, it finds its files stale.
func fence(ctx context.Context, table *delta.Table, files int) error {
	_, err := table.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		if !s.Exists() {
			return nil, nil
		}
		return &delta.Change{Operation: "VACUUM START", Metrics: map[string]int64{"numFilesToDelete": int64(files)}}, nil
	})
	return err
}

// dataFiles lists the Parquet files that lie exactly in the table's partition folders.
func dataFiles(ctx context.Context, s store.Store, folder string, partitions []string) ([]store.Object, error) {
	objects, err := s.List(ctx, folder, false)
	if err != nil {
		return nil, err
	}
	if folder != "" && slices.ContainsFunc(objects, func(o store.Object) bool { return o.Key == folder+delta.LogFolder }) {
		return nil, nil // Someone keeps another table here.
	}
	var files []store.Object
	for _, object := range objects {
		switch name := object.Key[len(folder):]; {
		case len(partitions) == 0 && strings.HasSuffix(name, ".parquet") && !strings.ContainsAny(name[:1], "_."):
			files = append(files, object)
		case len(partitions) > 0 && strings.HasPrefix(name, partitions[0]+"=") && strings.HasSuffix(name, "/"):
			inside, err := dataFiles(ctx, s, object.Key, partitions[1:])
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		}
	}
	return files, nil
}

// Vacuum deletes the unused files, and the part of the log that has expired.
func Vacuum(ctx context.Context, table *delta.Table, age time.Duration, progress Progress) (outcome Outcome, _ error) {
	cutoff := time.Now().Add(-age)
	unused, err := Unused(ctx, table, age)
	if err == nil && len(unused) > 0 {
		if err = fence(ctx, table, len(unused)); err == nil {
			unused, err = unusedAmong(ctx, table, unused, cutoff)
		}
	}
	if err != nil || !table.Exists() {
		return outcome, err
	}
	for _, file := range unused {
		if err := table.Store.Delete(ctx, file.Key); err != nil {
			return outcome, err
		}
		outcome.Removed, outcome.RemovedBytes = outcome.Removed+1, outcome.RemovedBytes+file.Size
		progress.tell(int64(outcome.Removed), int64(len(unused)))
	}
	log, err := delta.ListLog(ctx, table.Store)
	if err == nil {
		_, err = log.CleanUp(ctx, table.Snapshot)
	}
	return outcome, err
}
