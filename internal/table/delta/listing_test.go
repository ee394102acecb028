package delta

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// listings counts the objects that are listed, and refuses the ranges that some cloud does.
type listings struct {
	store.Store
	refuses func(store.Range) bool
	objects int
}

func (l *listings) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	objects, err := l.Store.List(ctx, folder, deep)
	l.objects += len(objects)
	return objects, err
}

func (l *listings) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	if l.refuses != nil && l.refuses(r) {
		return nil, store.ErrNoRange
	}
	objects, err := l.Store.ListRange(ctx, r)
	l.objects += len(objects)
	return objects, err
}

var clouds = map[string]func(store.Range) bool{
	"S3":         nil,
	"Azure":      func(r store.Range) bool { return r.After != "" },
	"S3 Express": func(store.Range) bool { return true },
}

const longLogEnd = 3250

// longLog is the disk of a table that got a commit each minute. Each sets a txn to its own version.
var longLog *vfs.Memory

func writeLongLog(t *testing.T) {
	disk := vfs.NewMemory()
	table := NewTable(store.Local(disk, "/table"))
	commit(t, table, "a", nil)
	for table.Version < longLogEnd {
		require.NoError(t, table.SaveMarker(t.Context()))
		time.Sleep(time.Minute)
		change := &Change{Txns: map[string]int64{"clock": table.Version + 1}}
		_, err := table.Commit(t.Context(), func(*Snapshot) (*Change, error) { return change, nil })
		require.NoError(t, err)
		require.NoError(t, table.CheckpointIfDue(t.Context()))
	}
	longLog = disk
}

// withLongLog runs a test on a copy of longLog, just after its last commit.
func withLongLog(t *testing.T, test func(t *testing.T, table *Table, began time.Time)) {
	if longLog == nil {
		synctest.Test(t, writeLongLog)
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		time.Sleep(longLogEnd * time.Minute)
		table, err := load(t, store.Local(longLog.AfterPowerCut(func(n int) int { return n }), "/table"))
		require.NoError(t, err)
		test(t, table, began)
	})
}

// listedToOpen opens the table in each cloud, and returns how many objects that listed.
func listedToOpen(t *testing.T, s store.Store) map[string]int {
	listed := map[string]int{}
	for cloud, refuses := range clouds {
		counted := &listings{Store: s, refuses: refuses}
		opened, err := load(t, counted)
		require.NoError(t, err, cloud)
		require.EqualValues(t, longLogEnd, opened.Version, cloud)
		require.EqualValues(t, longLogEnd, opened.Txns["clock"].Version, cloud)
		require.Equal(t, 1, opened.FileCount(), cloud)
		listed[cloud] = counted.objects
	}
	return listed
}

func TestOpeningListsOnlyTheLogsEnd(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, _ time.Time) {
		ctx, s := t.Context(), table.Store
		const whole = longLogEnd + 1 + 32 + 1 // the entries, the checkpoints and the hint
		require.Equal(t, map[string]int{"S3": 52, "Azure": 254, "S3 Express": whole}, listedToOpen(t, s))

		// The marker is at 3200, so the listing begins at 3000.
		for _, hint := range []string{"", "{broken", `{"version":100}`, `{"version":99999}`, `{"version":-1}`} {
			put(t, s, hintKey, hint)
			require.Equal(t, map[string]int{"S3": 254, "Azure": 254, "S3 Express": whole}, listedToOpen(t, s), hint)
		}
		for _, version := range []int64{3200, 3100, 3000} {
			put(t, s, keyPrefix(version)+".checkpoint.parquet", "damaged")
		}
		require.Equal(t, 254+1010, listedToOpen(t, s)["S3"], "one more block leads to a sound checkpoint")

		require.NoError(t, s.Delete(ctx, MarkerKey))
		put(t, s, hintKey, `{"version":900}`)
		require.Equal(t, 3000+30+254, listedToOpen(t, s)["Azure"]+1, "each block from the stale hint on")
		require.NoError(t, s.Delete(ctx, hintKey))
		require.Equal(t, whole-1, listedToOpen(t, s)["S3"])
	})
}

func TestAGapAfterTheCheckpointIsSeenInEveryCloud(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, _ time.Time) {
		put(t, table.Store, EntryKey(4100), `{"commitInfo":{}}`)
		for cloud, refuses := range clouds {
			_, err := load(t, &listings{Store: table.Store, refuses: refuses})
			require.ErrorContains(t, err, fmt.Sprint("no entry or checkpoint for version ", longLogEnd+1), cloud)
		}
	})
}

func TestAHintThatALateWriterPutBehindACleanUpIsNotFollowed(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, _ time.Time) {
		ctx, s, key := t.Context(), table.Store, keyPrefix(100)+".checkpoint.parquet"
		old, err := store.Get(ctx, s, key)
		require.NoError(t, err)
		cleanUp(t, table)
		put(t, s, key, string(old))
		put(t, s, hintKey, `{"version":100}`)
		require.NoError(t, s.Delete(ctx, MarkerKey))
		require.Equal(t, 1+54, listedToOpen(t, s)["Azure"])
	})
}

func TestCleanUpListsOnlyTheOldEnd(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, began time.Time) {
		counted := &listings{Store: table.Store}
		table.Store = counted
		for _, step := range []struct{ expired, deleted, listed int }{
			{-1, 0, 1000}, {250, 200 + 1, 1000}, {1450, 1200 + 12, 1000 + 2000},
		} {
			counted.objects = 0
			deleted, err := table.cleanUpTo(t.Context(), began.Add(time.Duration(step.expired)*time.Minute))
			require.NoError(t, err)
			require.Equal(t, []int{step.deleted, step.listed}, []int{deleted, counted.objects})
		}
	})
}

func TestTimeTravelListsOnlyNearItsVersion(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, began time.Time) {
		ctx, minute := t.Context(), func(n time.Duration) time.Time { return began.Add(n * time.Minute) }
		past, err := table.SnapshotAt(ctx, minute(-1))
		require.NoError(t, err)
		require.False(t, past.Exists())

		_, err = table.cleanUpTo(ctx, minute(250))
		require.NoError(t, err)
		require.NoError(t, table.Store.Delete(ctx, keyPrefix(200)+".checkpoint.parquet"))
		s := table.Store
		for cloud, refuses := range clouds {
			counted := &listings{Store: s, refuses: refuses}
			table.Store = counted
			past, err := table.SnapshotAt(ctx, minute(1234))
			require.NoError(t, err)
			require.Equal(t, []int64{1234, 1234}, []int64{past.Version, past.Txns["clock"].Version})
			if cloud != "S3 Express" {
				require.Equal(t, 1010, counted.objects)
			}
			for _, tooOld := range []time.Duration{-1, 100, 250} {
				_, err = table.SnapshotAt(ctx, minute(tooOld))
				require.ErrorContains(t, err, "the log no longer reaches back")
			}
		}
	})
}

func TestHistoryCountsDownAndCrossesGaps(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, began time.Time) {
		_, err := table.cleanUpTo(t.Context(), began.Add(250*time.Minute))
		require.NoError(t, err)
		require.NoError(t, table.Store.Delete(t.Context(), EntryKey(1500)))
		counted := &listings{Store: table.Store}
		var got, want []int64
		for entry, err := range History(t.Context(), counted) {
			require.NoError(t, err)
			got = append(got, entry.Version)
			if entry.Version > 1500 {
				require.Equal(t, 52, counted.objects)
			}
		}
		for version := int64(longLogEnd); version >= 200; version-- {
			if version != 1500 {
				want = append(want, version)
			}
		}
		require.Equal(t, want, got)
	})
}

func TestAListingSinceAVersionReachesItsCheckpoint(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, _ time.Time) {
		log, err := ListSince(t.Context(), table.Store, 3150)
		require.NoError(t, err)
		require.Equal(t, []int64{3000, longLogEnd}, []int64{log.Earliest(), log.Latest()})
		past, err := log.Snapshot(t.Context(), 3150)
		require.NoError(t, err)
		require.EqualValues(t, 3150, past.Txns["clock"].Version)
	})
}

func TestEntriesAreReadSideBySideEvenByATableThatFellBehind(t *testing.T) {
	withLongLog(t, func(t *testing.T, table *Table, began time.Time) {
		behind := NewTable(&distant{Store: table.Store, delay: time.Second})
		behind.Snapshot, _ = table.SnapshotAt(t.Context(), began)
		start := time.Now()
		require.NoError(t, behind.Refresh(t.Context()))
		require.EqualValues(t, longLogEnd, behind.Version)
		// The hint, then the marker, the hint again, the checkpoint, and all 50 entries at once.
		require.Equal(t, 5*time.Second, time.Since(start))
	})
}
