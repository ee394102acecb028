package laketable_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// watchedStore counts the requests that read, and fails them while it is down.
type watchedStore struct {
	store.Store
	requests, listed atomic.Int64
	down             atomic.Bool
}

var errDown = errors.New("the store is down")

func (s *watchedStore) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	s.requests.Add(1)
	if s.down.Load() {
		return nil, errDown
	}
	return s.Store.Read(ctx, key, offset, length)
}

func (s *watchedStore) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	return s.count(s.Store.List(ctx, folder, deep))
}

func (s *watchedStore) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	return s.count(s.Store.ListRange(ctx, r))
}

func (s *watchedStore) count(objects []store.Object, err error) ([]store.Object, error) {
	s.requests.Add(1)
	s.listed.Add(int64(len(objects)))
	return objects, err
}

// tailed is a table with a Tail on it.
type tailed struct {
	*testing.T
	root    store.Store
	watched *watchedStore
	ref     table.Ref
	tail    table.Tail
}

// withTail runs a test in a bubble, where a pause only moves the clock.
func withTail(t *testing.T, format table.Format, test func(*tailed)) {
	synctest.Test(t, func(t *testing.T) {
		pass(12 * time.Hour) // The clock begins at midnight, when an archive has two days to look at.
		root, ref := tabletest.Memory(), format.Ref("t")
		watched := &watchedStore{Store: root}
		test(&tailed{t, root, watched, ref, laketable.New(watched, ref, 0).NewTail()})
	})
}

func pass(d time.Duration) { <-time.After(d) }

func (t *tailed) append(names ...string) { t.appendOn(vector.DayOf(time.Now()), names...) }

// appendOn makes a commit for each name.
func (t *tailed) appendOn(ingested vector.Day, names ...string) {
	type named struct {
		Date vector.Day `json:"otel_date" role:"event_date"`
		Name string     `json:"name"`
	}
	for _, name := range names {
		var batch vector.Structs[named]
		batch.Add(&named{Name: name})
		tabletest.Commit(t, t.root, t.ref, ingested, vector.SchemaOf[named](), batch.Take())
		pass(time.Millisecond)
	}
}

func (t *tailed) skip() *table.Snapshot {
	snapshot, err := t.tail.Skip(t.Context())
	require.NoError(t, err)
	return snapshot
}

// poll returns the rows of a few calls of Next.
func (t *tailed) poll() (names []string) {
	for range 3 {
		appended, err := t.tail.Next(t.Context())
		require.NoError(t, err)
		if appended != nil {
			names = append(names, tabletest.Scan(t, appended, scanner.Scan{Files: appended.Files}, "name")...)
		}
	}
	return names
}

func TestATailGivesEachAppendedFileOnceThroughFailures(t *testing.T) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		withTail(t, format, func(t *tailed) {
			_, err := t.tail.Skip(t.Context())
			require.ErrorIs(t, err, table.ErrEmpty)
			require.Empty(t, t.poll())
			t.append("first")
			require.Equal(t, []string{"first"}, t.poll(), format)

			many := strings.Split(strings.Repeat("x", 70), "")
			t.append(many...)
			t.watched.down.Store(true)
			_, err = t.tail.Next(t.Context())
			require.ErrorIs(t, err, errDown)
			pass(time.Hour)
			t.watched.down.Store(false)
			require.Equal(t, many, t.poll(), format)
			require.Empty(t, t.poll())
		})
	}
}

func TestAPollThatFindsNothingIsOneRequest(t *testing.T) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		withTail(t, format, func(t *tailed) {
			t.append("a", "b", "c")
			pass(time.Hour)
			require.Len(t, t.skip().Files, 3)
			t.watched.requests.Store(0)
			t.watched.listed.Store(0)
			require.Empty(t, t.poll())
			require.EqualValues(t, 3, t.watched.requests.Load(), format)
			require.Zero(t, t.watched.listed.Load(), format)
		})
	}
}

func TestRewrittenRowsAreNotAppended(t *testing.T) {
	withTail(t, table.Delta, func(t *tailed) {
		t.append("a", "b")
		before := t.skip()
		all := table.Rewrite{From: before, Inputs: before.Files}
		merged, err := laketable.New(t.root, t.ref, 0).Rewrite(t.Context(), all)
		require.NoError(t, err)
		add := fmt.Sprintf(`{"add":{"path":%q,"size":%d,"dataChange":%%t}}`, merged.Key, merged.Size)
		const remove = `{"remove":{"path":"other.parquet","dataChange":%t}}`
		for i, entry := range []string{
			fmt.Sprintf(`{"commitInfo":{"operation":"OPTIMIZE"}}`+"\n"+add+"\n"+remove, false, false),
			fmt.Sprintf(`{"commitInfo":{"operation":"DELETE"}}`+"\n"+add+"\n"+remove, true, true),
			fmt.Sprintf(`{"commitInfo":{"operation":"UPDATE"}}`+"\n"+remove+"\n"+add, true, true),
			fmt.Sprintf(`{"commitInfo":{"operation":"RESTORE"}}`+"\n"+add, true),
		} {
			key := "t/" + delta.EntryKey(before.Version+2+int64(i))
			require.NoError(t, t.root.Create(t.Context(), key, store.Bytes([]byte(entry))))
		}
		t.append("c")
		require.Equal(t, []string{"c"}, t.poll())
	})
}

func (t *tailed) deleteAll(folder string) {
	objects, err := t.root.List(t.Context(), folder, true)
	require.NoError(t, err)
	for _, object := range objects {
		require.NoError(t, t.root.Delete(t.Context(), object.Key))
	}
}

func TestATailBeginsAgainWithATableThatWasMadeAnew(t *testing.T) {
	for _, names := range [][]string{{"x"}, {"x", "y"}, {"x", "y", "z"}} {
		withTail(t, table.Delta, func(t *tailed) {
			t.append("a", "b")
			t.skip()
			t.deleteAll("t/")
			t.append(names...)
			pass(time.Minute)
			require.Equal(t, names, t.poll())
		})
	}
}

func TestATailSaysThatACleanUpOvertookIt(t *testing.T) {
	withTail(t, table.Delta, func(t *tailed) {
		t.append("a")
		t.skip()
		t.append(strings.Split(strings.Repeat("x", 100), "")...)
		log := delta.NewTable(store.Sub(t.root, "t"))
		require.NoError(t, log.Refresh(t.Context()))
		require.NoError(t, log.CheckpointIfDue(t.Context()))
		for version := range int64(100) {
			require.NoError(t, log.Store.Delete(t.Context(), delta.EntryKey(version)))
		}
		pass(time.Minute)
		_, err := t.tail.Next(t.Context())
		require.ErrorIs(t, err, table.ErrMissed)
		t.append("b")
		require.Equal(t, []string{"b"}, t.poll())
	})
}

func TestATailGoesUpToAPurgesSealAndThenPastIt(t *testing.T) {
	withTail(t, table.Delta, func(t *tailed) {
		t.append("a")
		t.skip()
		t.append("b", "sealed", "missed")
		log := delta.NewTable(store.Sub(t.root, "t"))
		require.NoError(t, log.Refresh(t.Context()))
		require.NoError(t, log.Checkpoint(t.Context()))
		tabletest.Seal(t, log.Store, 2)
		before, err := t.tail.Next(t.Context())
		require.NoError(t, err)
		require.Len(t, before.Files, 1)
		_, err = t.tail.Next(t.Context())
		require.ErrorIs(t, err, table.ErrMissed)
		t.append("c")
		require.Equal(t, []string{"c"}, t.poll())
	})
}

func TestATailWhoseOwnEntryIsSealedMissesNothing(t *testing.T) {
	withTail(t, table.Delta, func(t *tailed) {
		t.append("a")
		t.skip()
		t.append("b")
		log := delta.NewTable(store.Sub(t.root, "t"))
		require.NoError(t, log.Refresh(t.Context()))
		require.NoError(t, log.Checkpoint(t.Context()))
		tabletest.Seal(t, log.Store, 0)
		require.Equal(t, []string{"b"}, t.poll())
	})
}

func TestASweepFindsFilesInAnArchivesEarlierDays(t *testing.T) {
	withTail(t, table.Hive, func(t *tailed) {
		today := vector.DayOf(time.Now())
		for _, ago := range []vector.Day{9, 8, 1} {
			t.appendOn(today-ago, "old")
		}
		t.skip()
		for _, ago := range []vector.Day{9, 8, 5, 1} {
			t.appendOn(today-ago, fmt.Sprint(int(ago)))
		}
		pass(time.Minute)
		require.Equal(t, []string{"5", "1"}, t.poll())
		var later []string
		for range 3 {
			pass(time.Minute)
			later = append(later, t.poll()...)
		}
		require.Equal(t, []string{"8", "9"}, later)
	})
}

func TestATailGivesAFileThatIsRewrittenAfterItWasListed(t *testing.T) {
	withTail(t, table.Hive, func(t *tailed) {
		t.append("a")
		const footerRead = 1
		t.watched.Store = tabletest.BeforeRead(t.root, footerRead, func() { tabletest.RewriteAll(t, t.root, t.ref) })
		require.Equal(t, []string{"a"}, t.poll())
	})
}
