package table

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Vacuum also deletes the part of the log that has expired.
func (t *deltaTable) Vacuum(ctx context.Context, v Vacuum) (done Vacuumed, _ error) {
	cutoff := time.Now().Add(-v.Age)
	if err := t.refresh(ctx); err != nil || !t.log.Exists() {
		return done, err
	}
	files, err := dataFiles(ctx, t.log.Store, "", t.log.Metadata.PartitionColumns)
	if err != nil {
		return done, err
	}
	unused, err := t.unusedAmong(ctx, files, cutoff)
	if err != nil || v.DryRun {
		return unused, err
	}
	done.Spared = unused.Spared
	if len(unused.Deleted) > 0 {
		if err := t.fence(ctx, len(unused.Deleted)); err != nil {
			return done, err
		}
		unused, err = t.unusedAmong(ctx, unused.Deleted, cutoff)
	}
	if err != nil || !t.log.Exists() {
		return done, err
	}
	for _, file := range unused.Deleted {
		if err := t.log.Store.Delete(ctx, file.Key); err != nil {
			return done, err
		}
		done.Deleted = append(done.Deleted, file)
		v.Progress.Tell(int64(len(done.Deleted)), int64(len(unused.Deleted)))
	}
	listing, err := delta.ListLog(ctx, t.log.Store)
	if err == nil {
		_, err = listing.CleanUp(ctx, t.log.Snapshot)
	}
	return done, err
}

// unusedAmong returns those of the files that no version has needed since the cutoff.
func (t *deltaTable) unusedAmong(ctx context.Context, files []store.Object, cutoff time.Time) (Vacuumed, error) {
	now, err := t.Snapshot(ctx, View{ForChange: true})
	if errors.Is(err, ErrEmpty) {
		return Vacuumed{}, nil
	}
	if err != nil {
		return Vacuumed{}, err
	}
	needed, removed := map[string]bool{}, map[string]bool{}
	for _, f := range now.Files {
		needed[f.Key] = true
	}
	for _, tombstone := range t.log.Tombstones() {
		key, err := (&delta.Add{Path: tombstone.Path}).Key(now.Store.URL(""))
		if err != nil {
			continue // It lies outside the folder.
		}
		removed[key] = true
		if tombstone.DeletionTimestamp != nil && *tombstone.DeletionTimestamp > cutoff.UnixMilli() {
			needed[key] = true
		}
	}
	var created time.Time
	if millis := t.log.Metadata.CreatedTime; millis != nil {
		created = time.UnixMilli(*millis)
	}
	leased := leasedSince(t.log.Snapshot)
	var unused Vacuumed
	for _, file := range files {
		switch {
		case needed[file.Key], file.Modified.After(cutoff):
		case removed[file.Key]:
			unused.Deleted = append(unused.Deleted, file)
		case file.Modified.Before(created): // It may belong to a table that was here before, and lost its log.
			unused.Spared++
		case !file.Modified.After(leased): // It was never committed, and no draft holds a lease on it.
			unused.Deleted = append(unused.Deleted, file)
		}
	}
	return unused, nil
}

// fence takes the next version. A commit that was stuck on its way, for however long, has
// now either landed or lost its place. When it is planned again, it finds that its files are stale.
func (t *deltaTable) fence(ctx context.Context, files int) error {
	_, err := t.log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		if !s.Exists() {
			return nil, nil
		}
		metrics := map[string]int64{"numFilesToDelete": int64(files)}
		return &delta.Change{Operation: "VACUUM START", Metrics: metrics}, nil
	})
	return err
}

// dataFiles lists the Parquet files that lie exactly in the table's partition folders.
func dataFiles(ctx context.Context, s store.Store, folder string, partitions []string) ([]store.Object, error) {
	objects, err := s.List(ctx, folder, false)
	if err != nil {
		return nil, err
	}
	isLog := func(o store.Object) bool { return o.Key == folder+delta.LogFolder }
	if folder != "" && slices.ContainsFunc(objects, isLog) {
		return nil, nil // Someone keeps another table here.
	}
	var files []store.Object
	for _, object := range objects {
		name := strings.TrimPrefix(object.Key, folder)
		switch {
		case len(partitions) == 0 && strings.HasSuffix(name, ".parquet") && !hidden(name):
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
