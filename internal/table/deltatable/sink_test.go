package deltatable

import (
	"context"
	"errors"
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
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

type datedRow struct {
	Date vector.Day `json:"otel_date"`
	N    int64      `json:"n"`
}

func tableIn(folder store.Store) table.Versioned { return &deltaTable{log: delta.NewTable(folder)} }

func newDatedSink(folder store.Store) table.Sink {
	return tableIn(folder).NewSink(table.SinkOptions{Schema: vector.SchemaOf[datedRow](),
		Partitions: []string{"otel_date"}})
}

func once(_ context.Context, operation func() error) error { return operation() }

// commitDates commits one row for each of so many dates.
func commitDates(ctx context.Context, sink table.Sink, dates int) error {
	if err := commitOnly(ctx, sink, dates); err != nil {
		return err
	}
	return errors.Join(sink.AfterCommit(ctx), sink.Wait())
}

func commitOnly(ctx context.Context, sink table.Sink, dates int) error {
	var batch vector.Structs[datedRow]
	for day := range dates {
		batch.Add(&datedRow{Date: vector.Day(day)})
	}
	from, _ := sink.Position(ctx, "w")
	pending := sink.Begin(0, once)
	if err := pending.Write(ctx, batch.Take()); err != nil {
		return err
	}
	_, err := pending.Commit(ctx, table.Step{Writer: "w", From: from, To: from + 1})
	return err
}

// liveFiles counts the table's files, all of which must be there.
func liveFiles(t *testing.T, folder store.Store) int {
	table := delta.NewTable(folder)
	require.NoError(t, table.Refresh(t.Context()))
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

// An event time lies between 2000 and tomorrow, so this is about the most dates that one request can have.
const everyDate = 10_000

func TestARequestOfEveryDateIsCommittedInTimeOnASlowStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := &slowUploads{Store: store.Local(vfs.NewMemory(), "/t"), delay: 2 * time.Second}
		require.NoError(t, commitOnly(t.Context(), newDatedSink(folder), everyDate))
		require.Equal(t, everyDate, liveFiles(t, folder))
		require.EqualValues(t, everyDate, folder.uploads.Load())
	})
}

func TestACommitNamesNoFileThatAVacuumMayHaveTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := &slowUploads{Store: store.Local(vfs.NewMemory(), "/t"), delay: 8 * time.Minute}
		require.ErrorIs(t, commitDates(t.Context(), newDatedSink(folder), 100), table.ErrStale)
		require.Zero(t, liveFiles(t, folder))
	})
}

// Earlier releases could pin uncommitted files with a txn action, as this entry does.
func TestAStoredPinIsIgnored(t *testing.T) {
	ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
	require.NoError(t, commitDates(ctx, newDatedSink(folder), 1))
	const entry = `{"txn":{"appId":"lakehouse-temporary-lease-1","version":946684800000,"lastUpdated":946684800000}}`
	require.NoError(t, folder.Put(ctx, "_delta_log/00000000000000000001.json", store.Bytes([]byte(entry))))
	sink := newDatedSink(folder)
	require.NoError(t, sink.Open(ctx))
	require.NoError(t, commitDates(ctx, sink, 1))
	require.Equal(t, 2, liveFiles(t, folder))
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
	require.ErrorIs(t, commitDates(ctx, sink, 1), table.ErrReplaced)
	require.NoError(t, sink.Open(ctx))
	require.NoError(t, commitDates(ctx, sink, 1))
	require.NotEqual(t, first, sink.State().ID)
	require.Equal(t, 1, liveFiles(t, folder))
}

func TestThousandsOfDatesLandInTheirPartitions(t *testing.T) {
	folder := store.Local(vfs.NewMemory(), "/t")
	require.NoError(t, commitDates(t.Context(), newDatedSink(folder), 2000))
	require.Equal(t, 2000, liveFiles(t, folder))
}

// heldCheckpoints lets each checkpoint wait for its outcome.
type heldCheckpoints struct {
	store.Store
	outcomes chan error
}

func (s heldCheckpoints) Create(ctx context.Context, key string, content store.Content) error {
	if strings.Contains(key, ".checkpoint.") {
		select {
		case err := <-s.outcomes:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.Store.Create(ctx, key, content)
}

func TestCommitsGoOnWhileACheckpointIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		folder := heldCheckpoints{store.Local(vfs.NewMemory(), "/t"), make(chan error)}
		sink := newDatedSink(folder)
		commitUpTo := func(version int64) (err error) {
			for sink.State().Version < version {
				require.NoError(t, commitOnly(ctx, sink, 1))
				err = errors.Join(err, sink.AfterCommit(ctx))
			}
			return err
		}
		require.NoError(t, commitUpTo(110))
		folder.outcomes <- errors.New("refused")
		synctest.Wait()
		require.EqualError(t, commitUpTo(120), "refused")
		folder.outcomes <- nil
		require.NoError(t, sink.Wait())

		log, err := delta.ListNewest(ctx, folder)
		require.NoError(t, err)
		require.EqualValues(t, 111, log.Earliest())
		checkpoint, err := log.Snapshot(ctx, 111)
		require.NoError(t, err)
		require.Equal(t, 112, checkpoint.FileCount(), "it has nothing of the commits that were made meanwhile")

		require.NoError(t, commitUpTo(200))
		stop()
		require.ErrorIs(t, sink.Wait(), context.Canceled)
	})
}
