package lake_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

type datedRow struct {
	Date vector.Day `json:"otel_date"`
	N    int64      `json:"n"`
}

func newDatedSink(folder store.Store) *lake.DeltaSink {
	return lake.NewDeltaSink(folder, vector.SchemaOf[datedRow](), []string{"otel_date"}, 0)
}

func once(_ context.Context, operation func() error) error { return operation() }

// commitDates commits one row for each of so many dates.
func commitDates(ctx context.Context, sink *lake.DeltaSink, dates int) error {
	var batch vector.Structs[datedRow]
	for day := range dates {
		batch.Add(&datedRow{Date: vector.Day(day)})
	}
	from, _ := sink.Position(ctx, "w")
	draft := sink.Draft(0, once)
	if err := draft.Write(ctx, batch.Take()); err != nil {
		return err
	}
	if _, err := draft.Commit(ctx, lake.Step{Writer: "w", From: from, To: from + 1}); err != nil {
		return err
	}
	return sink.Tidy(ctx)
}

// liveFiles counts the table's files, all of which must be there.
func liveFiles(t *testing.T, folder store.Store) int {
	table, err := delta.Open(t.Context(), folder)
	require.NoError(t, err)
	for _, file := range table.Files() {
		_, err := folder.Stat(t.Context(), file.Path)
		require.NoError(t, err)
	}
	return table.FileCount()
}

// slowUploads takes its time over each data file, and counts them.
type slowUploads struct {
	store.Store
	delay   time.Duration
	uploads atomic.Int64
}

func (s *slowUploads) Put(ctx context.Context, key string, content store.Content) error {
	if strings.HasSuffix(key, ".parquet") {
		s.uploads.Add(1)
		time.Sleep(s.delay)
	}
	return s.Store.Put(ctx, key, content)
}

func TestManyDatesGoUpSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder, began := &slowUploads{Store: store.Local(vfs.NewMemory(), "/t"), delay: 50 * time.Millisecond}, time.Now()
		require.NoError(t, commitDates(t.Context(), newDatedSink(folder), 500))
		require.Less(t, time.Since(began), 2*time.Second)
		require.Equal(t, 500, liveFiles(t, folder))
	})
}

func TestADraftThatTakesHoursToUploadLandsThroughVacuums(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := &slowUploads{Store: store.Local(vfs.NewMemory(), "/t"), delay: 8 * time.Minute}
		sink, done := newDatedSink(folder), make(chan error, 1)
		require.NoError(t, commitDates(t.Context(), sink, 1))
		go func() { done <- commitDates(t.Context(), sink, 400) }()
		for range 5 {
			time.Sleep(time.Hour)
			_, err := upkeep.Vacuum(t.Context(), delta.NewTable(folder), lake.MinVacuumAge, nil)
			require.NoError(t, err)
		}
		require.NoError(t, <-done)
		require.Equal(t, 401, liveFiles(t, folder))
		require.EqualValues(t, 401, folder.uploads.Load())

		table, err := delta.Open(t.Context(), folder)
		require.NoError(t, err)
		require.Equal(t, time.Now(), lake.LeasedSince(table.Snapshot), "the lease is released")
	})
}

func TestALeasedDraftDoesNotNameAFileThatAnotherEngineVacuumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := &slowUploads{Store: store.Local(vfs.NewMemory(), "/t"), delay: 8 * time.Minute}
		done := make(chan error, 1)
		go func() { done <- commitDates(t.Context(), newDatedSink(folder), 200) }()
		time.Sleep(time.Hour)
		require.Len(t, takeAway(t, folder, "otel_date=1970-01-10/"), 1)
		require.ErrorIs(t, <-done, lake.ErrStale)
	})
}

// takeAway deletes the objects under a folder, and returns them in order.
func takeAway(t *testing.T, s store.Store, folder string) (putBack []func()) {
	objects, err := s.List(t.Context(), folder, true)
	require.NoError(t, err)
	for _, object := range objects {
		data, err := store.Get(t.Context(), s, object.Key)
		require.NoError(t, err)
		require.NoError(t, s.Delete(t.Context(), object.Key))
		putBack = append(putBack, func() { require.NoError(t, s.Put(t.Context(), object.Key, store.Bytes(data))) })
	}
	return putBack
}

func TestALostLogStopsTheTableUntilItIsBack(t *testing.T) {
	for _, keepMarker := range []bool{true, false} {
		ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
		sink := newDatedSink(folder)
		require.NoError(t, commitDates(ctx, sink, 1))
		require.NoError(t, commitDates(ctx, sink, 1))
		entries := takeAway(t, folder, delta.LogFolder)
		if keepMarker {
			require.ErrorIs(t, newDatedSink(folder).Open(ctx), delta.ErrLogLost, "after a restart")
		} else {
			require.NoError(t, folder.Delete(ctx, delta.MarkerKey))
		}
		for _, putBack := range entries {
			require.ErrorIs(t, commitDates(ctx, sink, 1), delta.ErrLogLost)
			require.ErrorIs(t, sink.Open(ctx), delta.ErrLogLost)
			require.ErrorIs(t, newDatedSink(folder).Open(ctx), delta.ErrLogLost, "after a restart")
			putBack()
		}
		require.NoError(t, sink.Open(ctx))
		require.NoError(t, commitDates(ctx, sink, 1))
		require.Equal(t, 3, liveFiles(t, folder))
	}
}

func TestATableWhoseWholeFolderIsGoneBeginsAgain(t *testing.T) {
	ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
	sink := newDatedSink(folder)
	require.NoError(t, commitDates(ctx, sink, 2))
	first := sink.State().ID
	takeAway(t, folder, "")
	require.ErrorIs(t, commitDates(ctx, sink, 1), lake.ErrReplaced)
	require.NoError(t, sink.Open(ctx))
	require.NoError(t, commitDates(ctx, sink, 1))
	require.NotEqual(t, first, sink.State().ID)
	require.Equal(t, 1, liveFiles(t, folder))
}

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
		unused, err := upkeep.Unused(ctx, delta.NewTable(folder), time.Hour)
		require.NoError(t, err)
		require.Len(t, unused, 1)
		require.Contains(t, unused[0].Key, "orphan")
	})
}
