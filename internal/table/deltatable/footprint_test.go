package deltatable_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAFootprintAccountsForEveryByteAndTellsWhenAVacuumIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const vacuumAfter = 72 * time.Hour
		ctx, root, ref := t.Context(), tabletest.Memory(), table.Delta.Ref("events")
		tabletest.CommitNames(t, root, ref, "a", "b")
		merged := table.SizeOf(tabletest.Open(t, root, "events").Files)
		time.Sleep(time.Hour)
		require.NoError(t, tabletest.MergeAll(t, root))
		due := time.Now().Add(vacuumAfter)
		require.NoError(t, root.Put(ctx, "events/notes.txt", store.Bytes([]byte("mine"))))
		require.NoError(t, root.Put(ctx, "events/metadata/version-hint.text", store.Bytes([]byte("1"))))
		require.NoError(t, root.Put(ctx, "events/_lakehouse_positions/1", store.Bytes([]byte("as the log"))))

		events := deltatable.New(root, ref, vacuumAfter)
		sizes, err := events.Footprint(ctx, vacuumAfter)
		require.NoError(t, err)
		require.Equal(t, []int64{merged, 1, 4}, []int64{sizes.Waiting, sizes.Mirror, sizes.Other})
		require.WithinDuration(t, due, sizes.WaitingUntil, 0)
		stored, err := root.List(ctx, "events/", true)
		require.NoError(t, err)
		rest := -table.SizeOf(tabletest.Open(t, root, "events").Files)
		for _, object := range stored {
			rest += object.Size
		}
		require.Equal(t, rest, sizes.Waiting+sizes.Log+sizes.Mirror+sizes.Other)

		for _, step := range []struct {
			at      time.Time
			deleted int
		}{{due.Add(-time.Second), 0}, {due.Add(time.Second), 2}} {
			time.Sleep(time.Until(step.at))
			done, err := events.Vacuum(ctx, table.Vacuum{Age: vacuumAfter})
			require.NoError(t, err)
			require.Len(t, done.Deleted, step.deleted)
		}
	})
}

func TestAFileThatHadADeletionVectorIsDueAfterItsLastRemoval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, root := t.Context(), tabletest.Memory()
		tabletest.CommitNames(t, root, table.Delta.Ref("events"), "a")
		log := delta.NewTable(store.Sub(root, "events"))
		require.NoError(t, log.Refresh(ctx))
		commit := func(change delta.Change) {
			time.Sleep(time.Hour)
			_, err := log.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) { return &change, nil })
			require.NoError(t, err)
		}
		whole := log.Files()[0]
		thinned := *whole
		thinned.DeletionVector = &delta.DeletionVector{StorageType: "i", PathOrInlineDv: "00000", Cardinality: 1}
		commit(delta.Change{Remove: []*delta.Add{whole}, Add: []*delta.Add{&thinned}})
		require.NoError(t, log.Checkpoint(ctx))
		commit(delta.Change{Remove: []*delta.Add{&thinned}})

		sizes, err := deltatable.New(root, table.Delta.Ref("events"), 0).Footprint(ctx, 72*time.Hour)
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(72*time.Hour), sizes.WaitingUntil, 0)
	})
}
