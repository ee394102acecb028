package hivetable

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// footerReads counts the reads of data files. It can hide the indexes, and refuse one file.
type footerReads struct {
	store.Store
	noIndexes bool
	cold      string
	count     atomic.Int64
}

func (s *footerReads) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasSuffix(key, ".parquet") {
		s.count.Add(1)
	}
	if key == s.cold || s.noIndexes && strings.HasSuffix(key, indexEnding) {
		return nil, errors.New("denied")
	}
	return s.Store.Read(ctx, key, offset, length)
}

var hiveRef = table.Hive.Ref("t")

// commitRows commits each row to a file of its own. Unless it indexes them, it writes as the first release did.
func commitRows[T any](t *testing.T, root store.Store, day vector.Day, indexes bool, rows ...T) {
	ctx, bookmarks := t.Context(), store.Local(vfs.NewMemory(), "/b")
	sink := New(root, hiveRef).NewSink(table.SinkOptions{Schema: vector.SchemaOf[T](), Bookmarks: bookmarks})
	require.NoError(t, sink.Open(ctx))
	for i, row := range rows {
		time.Sleep(time.Second)
		var batch vector.Structs[T]
		batch.Add(&row)
		pending := sink.Begin(day, table.RetryAFewTimes)
		require.NoError(t, pending.Write(ctx, batch.Take()))
		_, err := pending.Commit(ctx, table.Step{Writer: "w", From: int64(i), To: int64(i + 1)})
		require.NoError(t, err)
		if indexes {
			require.NoError(t, errors.Join(sink.AfterCommit(ctx), sink.Wait()))
		}
	}
}

type datedRow struct {
	Date vector.Day `json:"otel_date"`
	N    int64      `json:"n"`
}

func numberedRows(count int) []datedRow {
	rows := make([]datedRow, count)
	for i := range rows {
		rows[i].N = int64(i)
	}
	return rows
}

// footersToOpen checks that a view is the same with and without the indexes, and counts the footers read with them.
func footersToOpen(t *testing.T, root store.Store, view table.View) int {
	want, err := New(&footerReads{Store: root, noIndexes: true}, hiveRef).Snapshot(t.Context(), view)
	require.NoError(t, err)
	counted := &footerReads{Store: root}
	got, err := New(counted, hiveRef).Snapshot(t.Context(), view)
	require.NoError(t, err)
	want.Store, got.Store = nil, nil
	require.Equal(t, want, got)
	return int(counted.count.Load())
}

func indexes(t *testing.T, root store.Store) (periods []string) {
	objects, err := store.Sub(root, table.StateFolder+"index/t").List(t.Context(), "", false)
	require.NoError(t, err)
	for _, object := range objects {
		periods = append(periods, strings.TrimSuffix(object.Key, indexEnding))
	}
	return periods
}

func withTable(t *testing.T, test func(t *testing.T, root store.Store)) {
	synctest.Test(t, func(t *testing.T) { test(t, store.Local(vfs.NewMemory(), "/lake")) })
}

func TestAnIndexedTableOpensWithOneFooterForEachSetOfColumns(t *testing.T) {
	type wider struct {
		Trace string `json:"otel_trace_id"`
	}
	withTable(t, func(t *testing.T, root store.Store) {
		commitRows(t, root, 0, false, numberedRows(busyDay+1)...)
		commitRows(t, root, 1, false, numberedRows(3)...)
		early := time.Now()
		commitRows(t, root, 1, false, wider{"a"}, wider{"b"})
		commitRows(t, root, 31, false, numberedRows(2)...)
		require.Equal(t, busyDay+8, footersToOpen(t, root, table.View{}))

		err := New(root, hiveRef).UpdateIndex(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"1970-01-01", "1970-01", "1970-02"}, indexes(t, root))
		require.Equal(t, 2, footersToOpen(t, root, table.View{}))
		require.Equal(t, 1, footersToOpen(t, root, table.View{AsOf: early}))
		require.Equal(t, 1, footersToOpen(t, root, table.View{Dates: func(day vector.Day) bool { return day > 1 }}))

		counted := &footerReads{Store: root}
		commitRows(t, root, 31, false, numberedRows(3)...)
		require.Equal(t, 2+3, footersToOpen(t, root, table.View{}))
		require.NoError(t, New(counted, hiveRef).UpdateIndex(t.Context()))
		require.EqualValues(t, 3, counted.count.Load())
	})
}

func TestASinkKeepsItsDaysIndexNearlyWhole(t *testing.T) {
	withTable(t, func(t *testing.T, root store.Store) {
		commitRows(t, root, 0, true, numberedRows(1+2*indexEvery)...)
		commitRows(t, root, 1, true, numberedRows(1+5*indexEvery+3)...)
		require.Equal(t, 1+3, footersToOpen(t, root, table.View{}))
	})
}

func TestAnIndexNeverHidesWhatBecameOfAFile(t *testing.T) {
	withTable(t, func(t *testing.T, root store.Store) {
		ctx := t.Context()
		commitRows(t, root, 0, false, numberedRows(5)...)
		require.NoError(t, New(root, hiveRef).UpdateIndex(ctx))
		files, err := hive.Files(ctx, root, hive.Root)
		require.NoError(t, err)

		cold, err := New(&footerReads{Store: root, cold: files[0].Key}, hiveRef).Snapshot(ctx, table.View{})
		require.NoError(t, err)
		require.ErrorContains(t, cold.FirstFault(), "denied")
		require.True(t, cold.Schema.HasField("n"), "the next file gives the columns")

		require.NoError(t, root.Delete(ctx, files[1].Key))
		require.NoError(t, root.Put(ctx, files[2].Key, store.Bytes(make([]byte, files[2].Size))))
		require.Equal(t, 2, footersToOpen(t, root, table.View{}))

		require.NoError(t,
			root.Put(ctx, table.StateFolder+"index/t/1970-01"+indexEnding, store.Bytes([]byte("damaged"))))
		require.Equal(t, 4, footersToOpen(t, root, table.View{}))
		require.NoError(t, New(root, hiveRef).UpdateIndex(ctx))
		require.Equal(t, 2, footersToOpen(t, root, table.View{}))
	})
}

func TestADayThatIsRemovedLeavesTheIndexes(t *testing.T) {
	withTable(t, func(t *testing.T, root store.Store) {
		ctx, opened := t.Context(), &hiveTable{root: root, ref: hiveRef}
		for day, count := range []int{busyDay + 1, 2, 3} {
			commitRows(t, root, vector.Day(day), false, numberedRows(count)...)
		}
		require.NoError(t, New(root, hiveRef).UpdateIndex(ctx))
		old, err := opened.Snapshot(ctx, table.View{Dates: func(day vector.Day) bool { return day < 2 }})
		require.NoError(t, err)
		require.NoError(t, opened.Commit(ctx, table.Commit{Remove: old.Files}))
		require.Equal(t, []string{"1970-01"}, indexes(t, root))
		index, err := opened.readIndex(ctx, opened.monthIndex(0))
		require.NoError(t, err)
		require.Len(t, index.Files, 3)

		left, err := root.List(ctx, hive.Root, true)
		require.NoError(t, err)
		_, err = table.DeleteAll(ctx, root, left, nil) // as a bucket's lifecycle rule would
		require.NoError(t, err)
		require.NoError(t, New(root, hiveRef).UpdateIndex(ctx))
		require.Empty(t, indexes(t, root))
	})
}
