package deltatable

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

// commitRequests commits one row for some numbered requests, as a writer that has just started.
func commitRequests(ctx context.Context, folder store.Store, writer string, accepted time.Time, numbers ...int) error {
	sink := newDatedSink(folder)
	if err := sink.Open(ctx); err != nil {
		return err
	}
	return commitThrough(ctx, sink, writer, accepted, numbers...)
}

func commitThrough(ctx context.Context, sink table.Sink, writer string, accepted time.Time, numbers ...int) error {
	from, _ := sink.Position(ctx, writer)
	step := table.Step{Writer: writer, From: from, To: from + 1, Window: time.Minute}
	for _, number := range numbers {
		r := table.Request{Accepted: accepted}
		binary.LittleEndian.PutUint32(r.Digest[:], uint32(number))
		step.Requests = append(step.Requests, r)
	}
	var batch vector.Structs[datedRow]
	batch.Add(&datedRow{})
	pending := sink.Begin(vector.DayOf(accepted), once)
	if err := pending.Write(ctx, batch.Take()); err != nil {
		return err
	}
	if _, err := pending.Commit(ctx, step); err != nil {
		return err
	}
	return errors.Join(sink.AfterCommit(ctx), sink.Wait())
}

func keysWith(t *testing.T, folder store.Store, text string) (keys []string) {
	objects, err := folder.List(t.Context(), "", true)
	require.NoError(t, err)
	for _, object := range objects {
		if strings.Contains(object.Key, text) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

func TestACommitWithARepeatIsRefusedAndLeavesNoFile(t *testing.T) {
	ctx, folder, now := t.Context(), store.Local(vfs.NewMemory(), "/t"), time.Now()
	require.NoError(t, commitRequests(ctx, folder, "a", now, 1, 2))
	require.Equal(t, &table.RepeatError{Places: []int{1}}, commitRequests(ctx, folder, "b", now, 3, 2))
	require.Len(t, keysWith(t, folder, "part-"), 1)
	require.NoError(t, commitRequests(ctx, folder, "b", now, 3))
	require.Equal(t, 2, liveFiles(t, folder))
}

type countedUploads struct {
	store.Store
	count int
}

func (s *countedUploads) Put(ctx context.Context, key string, content store.Content) error {
	if strings.Contains(key, "part-") {
		s.count++
	}
	return s.Store.Put(ctx, key, content)
}

func TestAfterACommitWithRepeatsTheNextFindsThemBeforeItUploads(t *testing.T) {
	ctx, folder, now := t.Context(), store.Local(vfs.NewMemory(), "/t"), time.Now()
	uploads := &countedUploads{Store: folder}
	sink := newDatedSink(uploads)
	require.NoError(t, sink.Open(ctx))
	for round, wantUploads := range []int{2, 1, 1} {
		require.NoError(t, commitRequests(ctx, folder, "a", now, round))
		uploads.count = 0
		require.Equal(t, &table.RepeatError{Places: []int{1}}, commitThrough(ctx, sink, "b", now, 10+round, round))
		require.NoError(t, commitThrough(ctx, sink, "b", now, 10+round))
		require.Equal(t, wantUploads, uploads.count)
	}
	require.Equal(t, 6, liveFiles(t, folder))
}

func TestDigestsOutlastTheLogAndGoWithTheirRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, root, accepted := t.Context(), store.Local(vfs.NewMemory(), "/lake"), time.Now()
		folder, kept := store.Sub(root, "t"), New(root, table.Delta.Ref("t"), 0)
		vacuumLater := func() {
			time.Sleep(365 * 24 * time.Hour)
			_, err := kept.Vacuum(ctx, table.Vacuum{Age: table.MinVacuumAge})
			require.NoError(t, err)
		}
		require.NoError(t, commitRequests(ctx, folder, "a", accepted, 1))
		_, err := kept.Purge(ctx, table.Purge{})
		require.NoError(t, err)
		require.Empty(t, keysWith(t, folder, delta.EntryKey(0)))
		vacuumLater()
		require.Equal(t, &table.RepeatError{Places: []int{0}}, commitRequests(ctx, folder, "dead", accepted, 1))

		_, err = delta.NewTable(folder).Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
			return &delta.Change{Operation: "DELETE", Remove: s.Files()}, nil
		})
		require.NoError(t, err)
		vacuumLater()
		require.Empty(t, keysWith(t, folder, digests.Folder))
	})
}

func TestManyRequestsBringACheckpointForward(t *testing.T) {
	ctx, folder := t.Context(), store.Local(vfs.NewMemory(), "/t")
	for commit := range 5 {
		require.Empty(t, keysWith(t, folder, "checkpoint"))
		numbers := make([]int, 100_000)
		for i := range numbers {
			numbers[i] = commit*len(numbers) + i
		}
		require.NoError(t, commitRequests(ctx, folder, "a", time.Now(), numbers...))
	}
	require.Len(t, keysWith(t, folder, "4.checkpoint.parquet"), 1)
	require.NotEmpty(t, keysWith(t, folder, digests.Folder))
}
