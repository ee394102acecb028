package upkeep

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// smallFiles makes a table of files with one row each.
func smallFiles(t *testing.T, count int) store.Store {
	root, ctx := tabletest.Memory(), t.Context()
	tabletest.Append(t, root, "t", row{1, "a"})
	folder := store.Sub(root, "t")
	_, err := delta.NewTable(folder).Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		first := s.Files()[0]
		data, err := store.Get(ctx, folder, first.Path)
		change := &delta.Change{Operation: "WRITE"}
		for i := 1; i < count; i++ {
			add := *first
			add.Path = fmt.Sprintf("copy-%d.parquet", i)
			require.NoError(t, folder.Put(ctx, add.Path, store.Bytes(data)))
			change.Add = append(change.Add, &add)
		}
		return change, err
	})
	require.NoError(t, err)
	return root
}

// distant takes 50 ms over each read and look-up.
type distant struct {
	store.Store
	reads atomic.Int64
}

func (s *distant) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	s.reads.Add(1)
	time.Sleep(50 * time.Millisecond)
	return s.Store.Read(ctx, key, offset, length)
}

func (s *distant) Stat(ctx context.Context, key string) (store.Object, error) {
	time.Sleep(50 * time.Millisecond)
	return s.Store.Stat(ctx, key)
}

func TestADaysSmallFilesInADistantStoreBecomeOneInOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 2880
		s := &distant{Store: smallFiles(t, count)}
		began := time.Now()
		outcome, err := Compact(t.Context(), tableOf(s), Policy{TargetSize: 256 << 20, All: true}, nil)
		require.NoError(t, err)
		require.Less(t, time.Since(began), 15*time.Second, "one after another, the reads take 144 s")
		require.Less(t, s.reads.Load(), int64(count+50))
		require.Equal(t, []int{count, 1}, []int{outcome.Removed, outcome.Added})
		files, rows := contents(t, s)
		require.Equal(t, []int{1, count}, []int{files, len(rows)})
	})
}

func TestNoMergeOutgrowsItsBounds(t *testing.T) {
	for _, size := range []int64{1, 100 << 20} {
		for _, all := range []bool{false, true} {
			file := table.File{Size: size, Newest: time.Now(), Date: table.NoDay, IngestDay: table.NoDay}
			files := slices.Repeat([]table.File{file}, 2*maxInputs+1)
			snapshot := &table.Snapshot{Schema: vector.SchemaOf[row](), Files: files}
			merges := Policy{TargetSize: 1 << 40, Quiet: time.Hour, All: all}.plan(snapshot, time.Now())
			require.NotEmpty(t, merges)
			for _, m := range merges {
				require.LessOrEqual(t, len(m.inputs), maxInputs)
				require.LessOrEqual(t, table.SizeOf(m.inputs), int64(maxBytes))
			}
		}
	}
}

// askingTwice takes an object's content a second time, as a store does that got no answer.
type askingTwice struct {
	store.Store
	first bytes.Buffer
	key   string
}

func (s *askingTwice) Put(ctx context.Context, key string, content store.Content) error {
	s.key = key
	if err := content(&s.first); err != nil {
		return err
	}
	return s.Store.Put(ctx, key, content)
}

func TestAMergeThatIsSentTwiceIsTheSameBothTimes(t *testing.T) {
	s := &askingTwice{Store: smallFiles(t, 3)}
	progress := func(done, total int64) { require.LessOrEqual(t, done, total) }
	_, err := Compact(t.Context(), tableOf(s), everything, progress)
	require.NoError(t, err)
	second, err := store.Get(t.Context(), s, s.key)
	require.NoError(t, err)
	require.Equal(t, s.first.Bytes(), second)
	files, rows := contents(t, s)
	require.Equal(t, []int{1, 3}, []int{files, len(rows)})
}

func TestAMissingInputPointsToRepair(t *testing.T) {
	s := smallFiles(t, 3)
	require.NoError(t, s.Delete(t.Context(), "t/copy-1.parquet"))
	_, err := Compact(t.Context(), tableOf(s), everything, nil)
	require.ErrorContains(t, err, "copy-1.parquet")
	require.ErrorContains(t, err, "lakehouse verify --repair")
}

func TestVerifyLooksAtFilesSideBySideAndNamesEachFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &distant{Store: smallFiles(t, 160)}
		snapshot := tabletest.Open(t, s, "t")
		missing, cut, damaged := snapshot.Files[5], snapshot.Files[50], snapshot.Files[100]
		require.NoError(t, snapshot.Store.Delete(t.Context(), missing.Key))
		require.NoError(t, snapshot.Store.Put(t.Context(), cut.Key, store.Bytes([]byte("x"))))
		require.NoError(t, snapshot.Store.Put(t.Context(), damaged.Key, store.Bytes(make([]byte, damaged.Size))))
		began := time.Now()
		faults, err := Verify(t.Context(), snapshot, nil)
		require.NoError(t, err)
		require.LessOrEqual(t, time.Since(began), time.Second)
		require.Len(t, faults, 3)
		require.Equal(t, Fault{missing.Key, "is missing"}, faults[0])
		require.Equal(t, Fault{cut.Key, fmt.Sprint("has 1 bytes, but the log says ", cut.Size)}, faults[1])
		require.Equal(t, damaged.Key, faults[2].File)
		require.Contains(t, faults[2].Problem, "cannot be read")
	})
}

func TestFreshPointsAreSortedBeforeTheyAreMany(t *testing.T) {
	plan := func(signal request.Signal, files, rows int) []merge {
		file := table.File{
			Size: 1 << 20, Newest: time.Now(), Date: vector.DayOf(time.Now()), IngestDay: vector.DayOf(time.Now()),
			Tier: 1, Joined: true, StatsJSON: fmt.Sprintf(`{"numRecords":%d}`, rows),
		}
		s := &table.Snapshot{Schema: rowstest.Table{}.Layout(t, signal).Schema}
		s.Files = slices.Repeat([]table.File{file}, files)
		return Policy{TargetSize: 256 << 20, Quiet: time.Hour}.plan(s, time.Now())
	}
	require.Empty(t, plan(request.Metrics, 3, 500_000))
	require.Empty(t, plan(request.Logs, 4, 500_000))
	require.True(t, plan(request.Logs, 18, 10)[0].join)
	for _, merges := range [][]merge{plan(request.Metrics, 4, 500_000), plan(request.Metrics, 18, 10)} {
		require.Len(t, merges, 1)
		require.False(t, merges[0].join)
		require.Less(t, merges[0].tier, finalTier)
	}
}

func TestSortingDoesNotEnlargeMetrics(t *testing.T) {
	root, shop := tabletest.Memory(), sample.NewShop(1)
	metrics := rowstest.Table{Root: root, Ref: table.Delta.Ref("t")}
	for range 4 {
		var requests []*request.Request
		for range 100 {
			requests = append(requests, shop.Next(request.Metrics, 512))
		}
		metrics.Commit(t, requests...)
	}
	outcome, err := Compact(t.Context(), tableOf(root), Policy{TargetSize: 256 << 20, All: true}, nil)
	require.NoError(t, err)
	require.Less(t, outcome.AddedBytes, outcome.RemovedBytes)
}
