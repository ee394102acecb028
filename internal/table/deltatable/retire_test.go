package deltatable

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func openRetiring(t *testing.T, folder store.Store, shared bool) table.Sink {
	sink := tableIn(folder).NewSink(table.SinkOptions{
		Schema: vector.SchemaOf[datedRow](), Partitions: []string{"otel_date"},
		Shared: shared, Retirement: table.Retirement{Count: 4, Idle: 24 * time.Hour},
	})
	require.NoError(t, sink.Open(t.Context()))
	return sink
}

func takeStep(ctx context.Context, sink table.Sink, step table.Step) error {
	var batch vector.Structs[datedRow]
	batch.Add(&datedRow{})
	pending := sink.Begin(0, once)
	if err := pending.Write(ctx, batch.Take()); err != nil {
		return err
	}
	if _, err := pending.Commit(ctx, step); err != nil {
		return err
	}
	if err := sink.AfterCommit(ctx); err != nil {
		return err
	}
	return sink.Wait()
}

// checkpointed returns the table as a new reader finds it after a checkpoint.
func checkpointed(t *testing.T, folder store.Store) *delta.Table {
	writer, reader := delta.NewTable(folder), delta.NewTable(folder)
	require.NoError(t, writer.Refresh(t.Context()))
	require.NoError(t, writer.Checkpoint(t.Context()))
	require.NoError(t, reader.Refresh(t.Context()))
	return reader
}

func requirePosition(t *testing.T, sink table.Sink, writer string, want int64) {
	position, err := sink.Position(t.Context(), writer)
	require.NoError(t, err)
	require.Equal(t, want, position, writer)
}

func TestAnImportsMarksLeaveTheCheckpointAndStillCount(t *testing.T) {
	folder := store.Local(vfs.NewMemory(), "/t")
	mark := func(i int64) string { return fmt.Sprint(delta.ImportApp, i) }
	sinks := []table.Sink{openRetiring(t, folder, true), openRetiring(t, folder, true)}
	for i := int64(1); i <= 70; i++ {
		require.NoError(t, takeStep(t.Context(), sinks[i%2], table.Step{Writer: mark(i), To: i}))
	}
	require.Len(t, checkpointed(t, folder).Txns, 4*youngMarks+2+1)
	late := openRetiring(t, folder, true)
	for i := int64(1); i <= 70; i++ {
		requirePosition(t, late, mark(i), i)
	}
	require.ErrorIs(t, takeStep(t.Context(), sinks[0], table.Step{Writer: mark(1), To: 99}), table.ErrMoved)
	overlapping := table.Step{Writer: mark(99), To: 99, Unused: []string{mark(2)}}
	require.ErrorIs(t, takeStep(t.Context(), sinks[1], overlapping), table.ErrMoved)

	files, err := folder.List(t.Context(), retiredFolder, false)
	require.NoError(t, err)
	require.NoError(t, folder.Put(t.Context(), files[0].Key, store.Bytes([]byte("broken"))))
	_, err = openRetiring(t, folder, true).Position(t.Context(), mark(99))
	require.ErrorContains(t, err, "is damaged")
	require.NoError(t, folder.Delete(t.Context(), files[0].Key))
	_, err = openRetiring(t, folder, true).Position(t.Context(), mark(99))
	require.ErrorContains(t, err, files[0].Key)
}

func TestAMarkStaysForAnEarlierReleaseUntilItIsOld(t *testing.T) {
	for _, isImport := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			folder := store.Local(vfs.NewMemory(), "/t")
			mark := func(i int64) string { return fmt.Sprint(delta.ImportApp, i) }
			sink := openRetiring(t, folder, true)
			require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: mark(1), To: 1}))
			const earlierRelease = `{"txn":{"appId":"lakehouse-import-old","version":7,"lastUpdated":253402214400000}}`
			require.NoError(t, folder.Put(t.Context(), delta.EntryKey(1), store.Bytes([]byte(earlierRelease))))
			for i := int64(2); i <= 20; i++ {
				require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: mark(i), To: i}))
			}
			require.Len(t, checkpointed(t, folder).Txns, 20+1)
			require.False(t, checkpointed(t, folder).RequiresUpgrade())

			time.Sleep(25 * time.Hour)
			later := openRetiring(t, folder, isImport)
			require.NoError(t, takeStep(t.Context(), later, table.Step{Writer: mark(21), To: 21}))
			left := slices.Sorted(maps.Keys(checkpointed(t, folder).Txns))
			require.Equal(t, []string{mark(21), "lakehouse-import-old", "lakehouse-shared-imports"}, left)
			requirePosition(t, openRetiring(t, folder, true), mark(20), 20)
			require.True(t, checkpointed(t, folder).RequiresUpgrade())
			require.EqualValues(t, 3, checkpointed(t, folder).Protocol.MinWriterVersion)
		})
	}
}

func TestNothingIsRetiredWhileAnEarlierReleaseWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := store.Local(vfs.NewMemory(), "/t")
		sink, imported := openRetiring(t, folder, true), 0
		importFiles := func(count int) {
			for range count {
				imported++
				step := table.Step{Writer: fmt.Sprint(delta.ImportApp, imported), To: 1}
				require.NoError(t, takeStep(t.Context(), sink, step))
			}
		}
		importFiles(1)
		earlierRelease := fmt.Sprintf(`{"commitInfo":{"engineInfo":"Lakehouse/0bae9b3","timestamp":%d}}`,
			time.Now().UnixMilli())
		require.NoError(t, folder.Put(t.Context(), delta.EntryKey(1), store.Bytes([]byte(earlierRelease))))
		importFiles(60)
		require.Len(t, checkpointed(t, folder).Txns, 61)
		require.False(t, checkpointed(t, folder).RequiresUpgrade())

		time.Sleep(25 * time.Hour)
		importFiles(1)
		require.Len(t, checkpointed(t, folder).Txns, 2)
		require.True(t, checkpointed(t, folder).RequiresUpgrade())
	})
}

func TestAnIdleJournalIsRetiredAndGoesOnWhereItWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := store.Local(vfs.NewMemory(), "/t")
		journal := func(i int) string { return fmt.Sprint(delta.OwnApp, i) }
		sink := openRetiring(t, folder, false)
		require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: "w", To: 1}))
		const earlierRelease = `{"txn":{"appId":"lakehouse-old","version":7,"lastUpdated":253402214400000}}`
		require.NoError(t, folder.Put(t.Context(), delta.EntryKey(1), store.Bytes([]byte(earlierRelease))))
		for round := range int64(2) {
			for i := range 5 {
				step := table.Step{Writer: journal(i), From: round, To: round + 1}
				require.NoError(t, takeStep(t.Context(), sink, step))
			}
			require.Contains(t, checkpointed(t, folder).Txns, journal(0))
			time.Sleep(25 * time.Hour)
			require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: journal(9), From: round, To: round + 1}))
			left := checkpointed(t, folder).Txns
			_, hasOld := left["lakehouse-old"]
			require.Equal(t, round == 0, hasOld, "it goes only once its release is shut out")
			delete(left, "lakehouse-old")
			require.Len(t, left, 3, "w, the busy journal's and the newest file's id")
			requirePosition(t, openRetiring(t, folder, false), "lakehouse-old", 7)
			requirePosition(t, openRetiring(t, folder, false), journal(0), round+1)
		}
	})
}

func TestVersionOneOfRetiredPositionsIsRead(t *testing.T) {
	const stored = "\x01\x00\x00\x00\x00" +
		"\x2e\xae\xc3\xb9\xdb\x37\x3b\x1d\x0e\x42\x36\xf1\x98\xcf\x31\x21" +
		"\x07\x00\x00\x00\x00\x00\x00\x00"
	folder, id := store.Local(vfs.NewMemory(), "/t"), delta.Sum([]byte(stored))
	key := fmt.Sprintf("_lakehouse_positions/%016x", id)
	naming := table.Step{Writer: "lakehouse-shared-journals", To: id}
	require.NoError(t, folder.Put(t.Context(), key, store.Bytes([]byte(stored))))
	require.NoError(t, takeStep(t.Context(), openRetiring(t, folder, false), naming))
	requirePosition(t, openRetiring(t, folder, false), "lakehouse-a", 7)
}

func TestTheObserverOfAnIdleLogIsRetiredAndGoesOnWhereItWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const observer = "lakehouse-observe /sales"
		folder := store.Local(vfs.NewMemory(), "/t")
		sink := openRetiring(t, folder, false)
		parts := map[string]int64{observer + " next": 5, observer + " sum": 6, observer + " table": 7}
		require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: observer, To: 1, Also: parts}))
		time.Sleep(25 * time.Hour)
		require.NoError(t, takeStep(t.Context(), sink, table.Step{Writer: "w", To: 1}))
		require.Len(t, checkpointed(t, folder).Txns, 2, "w and the file's id")

		later := openRetiring(t, folder, false)
		for part, want := range parts {
			requirePosition(t, later, part, want)
		}
		require.ErrorIs(t, takeStep(t.Context(), later, table.Step{Writer: observer, To: 9}), table.ErrMoved)
		require.NoError(t, takeStep(t.Context(), later, table.Step{Writer: observer, From: 1, To: 2}))
	})
}
