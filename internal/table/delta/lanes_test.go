package delta

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// slowDeletes takes about 50 ms over each delete, and refuses all after so many.
type slowDeletes struct {
	store.Store
	left atomic.Int64
}

func (s *slowDeletes) Delete(ctx context.Context, key string) error {
	time.Sleep(25*time.Millisecond + time.Duration(Sum([]byte(key))%int64(50*time.Millisecond)))
	if s.left.Add(-1) < 0 {
		return errors.New("refused")
	}
	return s.Store.Delete(ctx, key)
}

func purge(t testing.TB, s store.Store, mostDeletes int64) (deleted int, _ error) {
	slow := &slowDeletes{Store: s}
	slow.left.Store(mostDeletes)
	table, err := load(t, slow)
	require.NoError(t, err)
	require.NoError(t, table.Checkpoint(t.Context()))
	return table.DeleteHistory(t.Context(), func(int64, int64) {})
}

// padded lists an entry for each version below its count. Storing so many in memory would take minutes.
type padded struct {
	store.Store
	count int64
}

func (s padded) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	objects, err := s.Store.List(ctx, folder, deep)
	for version := int64(1); folder == LogFolder && version < s.count; version++ {
		objects = append(objects, store.Object{Key: EntryKey(version)})
	}
	store.SortByKey(objects)
	return objects, err
}

func TestAMonthsLogIsPurgedInMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const entries = 30 * 2880
		s := memory()
		table := NewTable(s)
		commit(t, table, "a", nil)
		put(t, s, EntryKey(entries), "{}")
		table.Version = entries
		require.NoError(t, table.Checkpoint(t.Context()))
		began := time.Now()
		deleted, err := purge(t, padded{s, entries}, 2*entries)
		require.NoError(t, err)
		require.Equal(t, entries, deleted)
		require.Less(t, time.Since(began), 3*time.Minute)
		t.Log("it took", time.Since(began))
		require.Equal(t, []string{"a"}, paths(t, s))
	})
}

func TestWhereverAPurgeStopsNoWriterCommitsIntoAGap(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			s := memory()
			table := NewTable(s)
			var writers []*Table // one at each version
			for i := range 24 {
				commit(t, table, fmt.Sprint("early", i), impatient)
				writers = append(writers, table.Fork())
			}
			_, err := purge(t, s, rand.New(rand.NewPCG(seed, 0)).Int64N(24))
			require.ErrorContains(t, err, "refused")
			for _, err := range History(t.Context(), s) {
				require.NoError(t, err)
			}
			for i, writer := range writers {
				commit(t, writer, fmt.Sprint("late", i), nil)
			}
			require.Len(t, paths(t, s), 48)

			_, err = purge(t, s, 1000)
			require.NoError(t, err)
			left, err := listWhole(t.Context(), s)
			require.NoError(t, err)
			require.Equal(t, []int64{47}, left.Entries)
		})
	}
}

func TestAListingLeavesOutSealsButNoEntryOfTheirSize(t *testing.T) {
	s := memory()
	table := NewTable(s)
	for i := range 5 {
		commit(t, table, fmt.Sprint(i), nil)
		if i%2 == 1 {
			require.NoError(t, table.Checkpoint(t.Context()))
		}
	}
	put(t, s, EntryKey(2), seal)
	put(t, s, EntryKey(4), fmt.Sprintf("%*s", len(seal), "{}"))
	log, err := ListSince(t.Context(), s, 0)
	require.NoError(t, err)
	require.Equal(t, []int64{0, 1, 3, 4}, log.Entries)
	require.EqualValues(t, 3, log.Earliest())
}
