package deltatable_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func keysUnder(t *testing.T, s store.Store, folder string) (keys []string) {
	objects, err := s.List(t.Context(), folder, true)
	require.NoError(t, err)
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

func TestAPurgeLeavesOnlyTheLiveFilesAndOneVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Delta.Ref("events")
		tabletest.CommitNames(t, root, ref, "a", "b")
		const abandoned = "events/otel_date=2026-01-01/abandoned.parquet"
		require.NoError(t, root.Put(t.Context(), abandoned, store.Bytes(nil)))
		time.Sleep(2 * table.MinVacuumAge)
		beforeMerge := time.Now()
		time.Sleep(time.Second)
		require.NoError(t, tabletest.MergeAll(t, root))

		done, err := deltatable.New(root, ref, 0).Purge(t.Context(), table.Purge{})
		require.NoError(t, err)
		require.Equal(t, []int{3, 3, 0}, []int{done.Files, done.LogFiles, len(done.Uncommitted.Files)})
		after := tabletest.Open(t, root, "events")
		require.Equal(t, []string{after.Files[0].Key}, keysUnder(t, after.Store, "otel_date=2026-01-01/"))
		require.Equal(t, []string{
			delta.LogFolder + "00000000000000000003.checkpoint.parquet", delta.EntryKey(3),
			delta.LogFolder + "_last_checkpoint",
		}, keysUnder(t, after.Store, delta.LogFolder))
		tabletest.RequireNames(t, root, "a b")
		_, err = laketable.Open(t.Context(), root, ref, table.View{AsOf: beforeMerge})
		require.Error(t, err)
	})
}

func TestACommitInFlightOutlivesAPurge(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, "a", "b")
	var purged table.Purged
	racing := tabletest.AtFirstCommit(root, func() {
		var err error
		purged, err = deltatable.New(root, ref, 0).Purge(t.Context(), table.Purge{})
		require.NoError(t, err)
	})
	tabletest.CommitNames(t, racing, ref, "c")
	require.Equal(t, []string{"c"},
		tabletest.Scan(t, purged.Uncommitted, scanner.Scan{Files: purged.Uncommitted.Files}, "name"))
	tabletest.RequireNames(t, root, "a b c")

	sink := deltatable.New(root, ref, 0).NewSink(table.SinkOptions{
		Schema: vector.SchemaOf[tabletest.Event](), Partitions: []string{"otel_date"},
	})
	require.NoError(t, sink.Open(t.Context()))
	position, err := sink.Position(t.Context(), "test")
	require.NoError(t, err)
	require.EqualValues(t, 3, position)
}
