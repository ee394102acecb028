package deltatable

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func TestVacuumSparesTheFilesOfATableThatWasHereBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
		require.NoError(t, commitDates(ctx, newDatedSink(folder), 3))
		takeAway(t, folder, delta.LogFolder)
		require.NoError(t, folder.Delete(ctx, delta.MarkerKey))
		time.Sleep(time.Minute)
		require.NoError(t, commitDates(ctx, newDatedSink(folder), 1))
		require.NoError(t, folder.Put(ctx, "otel_date=1970-01-01/orphan.parquet", store.Bytes(nil)))
		time.Sleep(30 * 24 * time.Hour)
		done, err := tableIn(folder).Vacuum(ctx, table.Vacuum{Age: time.Hour})
		require.NoError(t, err)
		require.Len(t, done.Deleted, 1)
		require.Contains(t, done.Deleted[0].Key, "orphan")
		require.Equal(t, 3, done.Spared)
	})
}

func TestVacuumTouchesOnlyThisTablesUnusedDataFiles(t *testing.T) {
	ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
	require.NoError(t, commitDates(ctx, newDatedSink(folder), 2))
	const day, orphan = "otel_date=1970-01-02/", "otel_date=1970-01-02/orphan.parquet"
	others := []string{"notes.parquet", day + "notes.txt", day + "_x.parquet", "backup/" + day + "x.parquet"}
	for _, key := range append(others, orphan) {
		require.NoError(t, folder.Put(ctx, key, store.Bytes([]byte("x"))))
	}
	deleted := func(vacuum table.Vacuum) (keys []string) {
		done, err := tableIn(folder).Vacuum(ctx, vacuum)
		require.NoError(t, err)
		for _, object := range done.Deleted {
			keys = append(keys, object.Key)
		}
		return keys
	}
	require.Empty(t, deleted(table.Vacuum{Age: time.Hour}))
	require.Equal(t, []string{orphan}, deleted(table.Vacuum{DryRun: true}))
	require.Equal(t, []string{orphan}, deleted(table.Vacuum{}))
	require.Empty(t, deleted(table.Vacuum{}))
	for _, key := range others {
		_, err := folder.Stat(ctx, key)
		require.NoError(t, err)
	}
	require.Equal(t, 2, liveFiles(t, folder))
}

// theirCommit adds an entry to the log, as another engine would.
func theirCommit(t *testing.T, folder store.Store, lines ...string) {
	log := delta.NewTable(folder)
	require.NoError(t, log.Refresh(t.Context()))
	entry := store.Bytes([]byte(strings.Join(lines, "\n")))
	require.NoError(t, folder.Create(t.Context(), delta.EntryKey(log.Version+1), entry))
}

func vacuumed(t *testing.T, folder store.Store, age time.Duration) (keys []string) {
	done, err := tableIn(folder).Vacuum(t.Context(), table.Vacuum{Age: age})
	require.NoError(t, err)
	for _, object := range done.Deleted {
		keys = append(keys, object.Key)
	}
	return keys
}

func TestVacuumKeepsFilesAsLongAsTheTableAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
		require.NoError(t, commitDates(ctx, newDatedSink(folder), 1))
		_, err := delta.NewTable(folder).Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
			metadata := s.Metadata
			metadata.Configuration = map[string]string{delta.TombstoneAgeProperty: "interval 30 days"}
			return &delta.Change{Metadata: &metadata, Remove: s.Files()}, nil
		})
		require.NoError(t, err)
		time.Sleep(29 * 24 * time.Hour)
		require.Empty(t, vacuumed(t, folder, time.Hour))
		time.Sleep(2 * 24 * time.Hour)
		require.Empty(t, vacuumed(t, folder, 40*24*time.Hour))
		require.Len(t, vacuumed(t, folder, time.Hour), 1)
	})
}

func TestVacuumDeletesWhatOtherEnginesNoLongerNeed(t *testing.T) {
	const (
		day    = "otel_date=1970-01-01/"
		vector = `"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^"}`
		inUse  = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
		// Another engine may spell the table's folder in a way that we do not know.
		alsoInUse = "cd/deletion_vector_11111111-8816-431a-aaf6-d3fe2512ff61.bin"
		absolute  = `"deletionVector":{"storageType":"p","pathOrInlineDv":"dbfs:/mnt/t/` + alsoInUse + `"}`
	)
	unused := []string{
		"Xy/removed", "_change_data/" + day + "cdc-0.parquet",
		"deletion_vector_00000000-8816-431a-aaf6-d3fe2512ff61.bin",
		day + "20260101_120000_00001_abcde_d2c639aa-8816-431a-aaf6-d3fe2512ff61",
	}
	kept := []string{inUse, alsoInUse, day + "README", "otel_date=x/_delta_log/0.json", "otel_date=x/inner.parquet"}
	synctest.Test(t, func(t *testing.T) {
		ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
		require.NoError(t, commitDates(ctx, newDatedSink(folder), 1))
		for _, key := range slices.Concat(unused, kept) {
			require.NoError(t, folder.Put(ctx, key, store.Bytes(nil)))
		}
		theirCommit(t, folder, `{"add":{"path":"a",`+vector+`}}`, `{"add":{"path":"b",`+absolute+`}}`,
			`{"remove":{"path":"Xy/removed"}}`)
		time.Sleep(2 * time.Hour)
		require.Equal(t, unused, vacuumed(t, folder, time.Hour))

		theirCommit(t, folder,
			fmt.Sprintf(`{"remove":{"path":"a","deletionTimestamp":%d,%s}}`, time.Now().UnixMilli(), vector))
		require.Empty(t, vacuumed(t, folder, time.Hour))
		time.Sleep(2 * time.Hour)
		require.Equal(t, []string{inUse}, vacuumed(t, folder, time.Hour))
	})
}

// listedKeys notes the keys that are listed. Like S3 Express, it may refuse all ranges.
type listedKeys struct {
	store.Store
	noRanges bool
	listings int
	keys     []string
}

func (l *listedKeys) note(objects []store.Object, err error) ([]store.Object, error) {
	l.listings++
	for _, object := range objects {
		l.keys = append(l.keys, object.Key)
	}
	return objects, err
}

func (l *listedKeys) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	return l.note(l.Store.List(ctx, folder, deep))
}

func (l *listedKeys) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	if l.noRanges {
		return nil, store.ErrNoRange
	}
	return l.note(l.Store.ListRange(ctx, r))
}

func TestATablesFolderIsListedWithoutItsLog(t *testing.T) {
	folder := store.Local(vfs.NewMemory(), "/t")
	want := []string{"_change_data/d=1/a", "d=0", "d=1/a", "d=1/b", "d=2/a", "d=3/a", "notes"}
	for _, key := range append(want, delta.EntryKey(0)) {
		require.NoError(t, folder.Put(t.Context(), key, store.Bytes(nil)))
	}
	for noRanges, listings := range map[bool]int{false: 3, true: 5} {
		listed := &listedKeys{Store: folder, noRanges: noRanges}
		objects, err := listOwnFolder(t.Context(), listed)
		require.NoError(t, err)
		var got []string
		for _, object := range objects {
			got = append(got, object.Key)
		}
		require.Equal(t, want, got)
		require.NotContains(t, listed.keys, delta.EntryKey(0))
		require.Equal(t, listings, listed.listings)
	}
}
