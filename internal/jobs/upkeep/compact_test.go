package upkeep

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// smallFiles makes a table of files with one row each.
func smallFiles(t *testing.T, count int) store.Store {
	s, ctx := memory(), t.Context()
	appendRows(t, s, row{1, "a"})
	table := delta.NewTable(s)
	first, err := view(ctx, table)
	require.NoError(t, err)
	data, err := store.Get(ctx, s, first.Files[0].Key)
	require.NoError(t, err)
	change := &delta.Change{Operation: "WRITE"}
	for i := 1; i < count; i++ {
		add := *first.Files[0].Add
		add.Path = fmt.Sprintf("copy-%d.parquet", i)
		require.NoError(t, s.Put(ctx, add.Path, store.Bytes(data)))
		change.Add = append(change.Add, &add)
	}
	_, err = table.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) { return change, nil })
	require.NoError(t, err)
	return s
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

func withFakeTime(t *testing.T, test func(*testing.T)) {
	// zstd makes its shared channels at first use, which must be outside a synctest bubble.
	_, err := Compact(t.Context(), delta.NewTable(smallFiles(t, 2)), everything, nil)
	require.NoError(t, err)
	synctest.Test(t, test)
}

func TestADaysSmallFilesInADistantStoreBecomeOneInOneCall(t *testing.T) {
	withFakeTime(t, func(t *testing.T) {
		const count = 2880
		s := &distant{Store: smallFiles(t, count)}
		began := time.Now()
		outcome, err := Compact(t.Context(), delta.NewTable(s), Policy{TargetSize: 256 << 20, All: true}, nil)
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
			table := &lake.Table{}
			for range 2*maxInputs + 1 {
				add := &delta.Add{Size: size, ModificationTime: time.Now().UnixMilli()}
				table.Files = append(table.Files, lake.File{Add: add})
			}
			merges := Policy{TargetSize: 1 << 40, Quiet: time.Hour, All: all}.plan(table, time.Now())
			require.NotEmpty(t, merges)
			for _, m := range merges {
				require.LessOrEqual(t, len(m.inputs), maxInputs)
				require.LessOrEqual(t, sizeOf(m.inputs), int64(maxBytes))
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
	_, err := Compact(t.Context(), delta.NewTable(s), everything, progress)
	require.NoError(t, err)
	second, err := store.Get(t.Context(), s, s.key)
	require.NoError(t, err)
	require.Equal(t, s.first.Bytes(), second)
	files, rows := contents(t, s)
	require.Equal(t, []int{1, 3}, []int{files, len(rows)})
}

func TestAMissingInputPointsToRepair(t *testing.T) {
	s := smallFiles(t, 3)
	require.NoError(t, s.Delete(t.Context(), "copy-1.parquet"))
	_, err := Compact(t.Context(), delta.NewTable(s), everything, nil)
	require.ErrorContains(t, err, "copy-1.parquet")
	require.ErrorContains(t, err, "lakehouse verify --repair")
}

func TestVerifyLooksAtFilesSideBySideAndNamesEachFault(t *testing.T) {
	withFakeTime(t, func(t *testing.T) {
		s := &distant{Store: smallFiles(t, 160)}
		table, err := view(t.Context(), delta.NewTable(s))
		require.NoError(t, err)
		missing, cut, damaged := table.Files[5], table.Files[50], table.Files[100]
		require.NoError(t, s.Delete(t.Context(), missing.Key))
		require.NoError(t, s.Put(t.Context(), cut.Key, store.Bytes([]byte("x"))))
		require.NoError(t, s.Put(t.Context(), damaged.Key, store.Bytes(make([]byte, damaged.Size))))
		began := time.Now()
		faults, err := Verify(t.Context(), table, nil)
		require.NoError(t, err)
		require.LessOrEqual(t, time.Since(began), time.Second)
		require.Len(t, faults, 3)
		require.Equal(t, Fault{missing.Key, "is missing"}, faults[0])
		require.Equal(t, Fault{cut.Key, fmt.Sprint("has 1 bytes, but the log says ", cut.Size)}, faults[1])
		require.Equal(t, damaged.Key, faults[2].File)
		require.Contains(t, faults[2].Problem, "cannot be read")
	})
}
