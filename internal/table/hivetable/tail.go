package hivetable

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// hiveTail finds new files by listing. A file is named after the moment of its commit, so a quick look lists
// only the newest names. Now and then a sweep finds the others: those of a commit that was held up, of a writer
// whose clock is behind, and of the archival job.
type hiveTail struct {
	*hiveTable
	seen    map[vector.Day]map[string]bool // the keys of each day
	waiting []hive.File                    // seen, but not yet given out
	swept   time.Time
	turn    int // picks the old day that a sweep lists
}

// recentNames is how far back a quick look goes.
const recentNames = 2 * time.Minute

func (t *hiveTable) NewTail() table.Tail {
	return &hiveTail{hiveTable: t, seen: map[vector.Day]map[string]bool{}}
}

func (t *hiveTail) Skip(ctx context.Context) (*table.Snapshot, error) {
	began := time.Now()
	snapshot, err := t.Snapshot(ctx, table.View{})
	if err != nil {
		return nil, err
	}
	if len(snapshot.Files) == 0 {
		return nil, table.ErrEmpty
	}
	for _, f := range snapshot.Files {
		t.see(f.Date, hive.TableFolder(t.ref.Folder)+f.Key)
	}
	t.waiting, t.swept = nil, began.Round(0)
	return snapshot, nil
}

// see reports whether a key is new.
func (t *hiveTail) see(day vector.Day, key string) bool {
	if t.seen[day] == nil {
		t.seen[day] = map[string]bool{}
	}
	isNew := !t.seen[day][key]
	t.seen[day][key] = true
	return isNew
}

func (t *hiveTail) Next(ctx context.Context) (*table.Snapshot, error) {
	look := t.lookAtNewest
	if time.Since(t.swept) >= table.LookAroundEvery {
		look = t.sweep
	}
	if err := look(ctx); err != nil {
		return nil, err
	}
	files := newListedFiles(t.waiting)
	t.readNeededFooters(ctx, files)
	var ready []listedFile
	var unread []hive.File
	var fault error
	for _, f := range files {
		switch {
		case f.schema != nil:
			ready = append(ready, f)
		case table.IsOutdated(f.fault):
			delete(t.seen[f.Day], f.Key) // If it is still there, a later listing gives its new size.
		default:
			unread, fault = append(unread, f.File), f.fault
		}
	}
	if len(ready) == 0 {
		t.waiting = unread
		return nil, fault
	}
	snapshot, err := t.describe(ready)
	if err != nil {
		return nil, err
	}
	t.waiting = unread
	return snapshot, nil
}

func (t *hiveTail) take(listed []hive.File) {
	for _, f := range listed {
		if t.see(f.Day, f.Key) {
			t.waiting = append(t.waiting, f)
		}
	}
}

func (t *hiveTail) lookAtNewest(ctx context.Context) error {
	now := time.Now()
	since := now.Add(-recentNames)
	for day := vector.DayOf(since); day <= vector.DayOf(now); day++ {
		folder := hive.DayFolder(t.ref.Folder, day)
		listed, err := hive.Files(ctx, namedSince{t.root, hive.FileKey(t.ref.Folder, day, since, 0)}, folder)
		if err != nil {
			return err
		}
		t.take(listed)
	}
	return nil
}

// namedSince is a store whose listing of a day begins at about a key, where the store can do that.
type namedSince struct {
	store.Store
	key string
}

func (s namedSince) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	prefix := folder + "part-"
	stamp, _, _ := strings.Cut(strings.TrimPrefix(s.key, prefix), "-")
	objects, err := s.ListRange(ctx, store.Range{Prefix: prefix, After: stamp})
	if errors.Is(err, store.ErrNoRange) {
		return s.Store.List(ctx, folder, deep)
	}
	return objects, err
}

// sweep lists the days that are new or recent, and one of the others, each in its turn.
func (t *hiveTail) sweep(ctx context.Context) error {
	began := time.Now()
	days, err := hive.Days(ctx, t.root, t.ref.Folder)
	if err != nil {
		return err
	}
	firstRecent, _ := slices.BinarySearch(days, vector.DayOf(t.swept)-1)
	for i, day := range days {
		if t.seen[day] != nil && i < firstRecent && i != firstRecent-1-t.turn%firstRecent {
			continue
		}
		listed, err := hive.Files(ctx, t.root, hive.DayFolder(t.ref.Folder, day))
		if err != nil {
			return err
		}
		t.take(listed)
	}
	t.swept = began.Round(0) // The wall clock also runs while the machine sleeps.
	t.turn++
	return nil
}
