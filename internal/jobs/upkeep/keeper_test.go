package upkeep

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

const leaseKey = "_lakehouse/upkeep/delta/t/lease.json"

var usual = Settings{Interval: time.Minute, Policy: everything, VacuumAfter: 24 * time.Hour}

func newKeeper(t *testing.T, s store.Store, settings Settings) *Keeper {
	k := NewKeeper(t.Context(), s, table.Delta.Ref("t"), settings)
	t.Cleanup(func() { _, _ = k.Wait() })
	return k
}

func pass(t *testing.T, k *Keeper) Totals {
	done, err := k.Pass(t.Context())
	require.NoError(t, err)
	return done
}

func works(t *testing.T, k *Keeper) bool { return !pass(t, k).LeftToOthers }

// passesUntilItWorks counts the passes, a minute apart, up to the first in which a keeper works.
func passesUntilItWorks(t *testing.T, k *Keeper) (passes int) {
	for passes = 1; !works(t, k) && passes < 100; passes++ {
		time.Sleep(time.Minute)
	}
	return passes
}

func addTwoFiles(t *testing.T, s store.Store, date vector.Day) {
	tabletest.Append(t, s, "t", row{date, "a"})
	tabletest.Append(t, s, "t", row{date, "b"})
}

// watched counts the requests for leases, and runs a function before each Put.
type watched struct {
	store.Store
	beforePut func(key string) error
	requests  atomic.Int64
}

func (w *watched) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	w.requests.Add(int64(strings.Count(key, "/lease")))
	return w.Store.Read(ctx, key, offset, length)
}

func (w *watched) Put(ctx context.Context, key string, content store.Content) error {
	w.requests.Add(int64(strings.Count(key, "/lease")))
	if w.beforePut != nil {
		if err := w.beforePut(key); err != nil {
			return err
		}
	}
	return w.Store.Put(ctx, key, content)
}

func withLake(t *testing.T, test func(t *testing.T, s store.Store)) {
	synctest.Test(t, func(t *testing.T) {
		s := tabletest.Memory()
		addTwoFiles(t, s, 1)
		test(t, s)
	})
}

func TestOnlyTheHolderWorksUntilItStops(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		counted := &watched{Store: s}
		holder, other := newKeeper(t, counted, usual), newKeeper(t, s, usual)
		require.Equal(t, Totals{Merged: 2}, pass(t, holder))
		counted.requests.Store(0)
		for range 100 {
			time.Sleep(time.Minute)
			require.False(t, works(t, other))
			require.True(t, works(t, holder))
		}
		require.EqualValues(t, 100, counted.requests.Load(), "a read and a write at every other pass")

		require.NoError(t, other.Release(t.Context()))
		require.False(t, works(t, other))
		require.NoError(t, holder.Release(t.Context()))
		require.True(t, works(t, other))
	})
}

func TestADeadHoldersLeaseGoesToOneOfThoseThatWait(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		dead, first := newKeeper(t, s, usual), newKeeper(t, s, usual)
		// The second finds the lease ended, but the first writes it before the second does.
		racing := &watched{Store: s}
		second := newKeeper(t, racing, usual)
		require.Equal(t, []bool{true, false, false}, []bool{works(t, dead), works(t, first), works(t, second)})
		time.Sleep(termIntervals * time.Minute)
		racing.beforePut = func(string) error {
			racing.beforePut = nil
			require.False(t, works(t, first))
			return nil
		}
		require.False(t, works(t, second))
		require.Equal(t, []bool{false, true, false}, []bool{works(t, first), works(t, second), works(t, dead)})
		require.NoError(t, dead.Release(t.Context()))
		require.False(t, works(t, first), "the old holder has not deleted the new one's lease")
	})
}

func TestALeaseEndsByTheWaitersOwnClock(t *testing.T) {
	record := func(clockAhead time.Duration) string {
		renewed := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Add(clockAhead).Format(time.RFC3339)
		return `{"version":1,"holder":"x","renewed":"` + renewed + `","termNanoseconds":480000000000,` +
			`"jobs":{"compaction":"1048576 bytes","vacuum":"24h0m0s"}}`
	}
	// One pass first sees the lease, the eighth after that writes it, and the next works.
	for stored, want := range map[string]int{
		record(0): 10, record(1000 * time.Hour): 10, record(-40 * time.Minute): 10,
		record(-2 * clockSlack): 2, "{broken": 2,
	} {
		withLake(t, func(t *testing.T, s store.Store) {
			require.NoError(t, s.Put(t.Context(), leaseKey, store.Bytes([]byte(stored))))
			require.Equal(t, want, passesUntilItWorks(t, newKeeper(t, s, usual)), stored)
		})
	}
}

func TestALongMergeKeepsTheLease(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		slow := &watched{Store: s, beforePut: func(key string) error {
			if strings.HasSuffix(key, ".parquet") {
				time.Sleep(25 * time.Minute)
			}
			return nil
		}}
		var merging sync.WaitGroup
		merging.Go(func() { require.Equal(t, Totals{Merged: 2}, pass(t, newKeeper(t, slow, usual))) })
		other := newKeeper(t, s, usual)
		for range 25 {
			time.Sleep(time.Minute)
			require.False(t, works(t, other))
		}
		merging.Wait()
	})
}

func TestOneOfTheKeepersWithOtherSettingsDoesWhatTheHolderDoesNot(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		strict := usual
		strict.Retention = 24 * time.Hour
		holder, first, second := newKeeper(t, s, usual), newKeeper(t, s, strict), newKeeper(t, s, strict)
		require.Equal(t, Totals{Merged: 2}, pass(t, holder))
		addTwoFiles(t, s, vector.DayOf(time.Now()))
		require.Equal(t, Totals{Expired: 1}, pass(t, first), "merging is left to the holder")
		require.False(t, works(t, second))

		require.NoError(t, holder.Release(t.Context()))
		require.Equal(t, Totals{Merged: 2}, pass(t, second))
		require.False(t, works(t, first))
		require.False(t, works(t, holder), "the new holder does all that this one would")
		leases, err := s.List(t.Context(), table.StateFolder+"upkeep/", true)
		require.NoError(t, err)
		require.Len(t, leases, 1)
	})
}

func TestAHolderWithAFarLongerIntervalHoldsNobodyBack(t *testing.T) {
	for interval, wantWork := range map[time.Duration]bool{2 * time.Minute: false, 24 * time.Hour: true} {
		withLake(t, func(t *testing.T, s store.Store) {
			slow := usual
			slow.Interval = interval
			require.True(t, works(t, newKeeper(t, s, slow)))
			require.Equal(t, wantWork, works(t, newKeeper(t, s, usual)))
		})
	}
}

func refusing(s store.Store, ending string) store.Store {
	return &watched{Store: s, beforePut: func(key string) error {
		if strings.HasSuffix(key, ending) {
			return errors.New("denied")
		}
		return nil
	}}
}

func TestAHolderThatFailsLetsAnotherTry(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		_, err := newKeeper(t, refusing(s, ".parquet"), usual).Pass(t.Context())
		require.ErrorContains(t, err, "denied")
		require.Equal(t, Totals{Merged: 2}, pass(t, newKeeper(t, s, usual)))
	})
}

func TestALeaseThatCannotBeWrittenStopsNoWork(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		require.NoError(t, s.Put(t.Context(), leaseKey, store.Bytes(nil)))
		done, err := newKeeper(t, refusing(s, "lease.json"), usual).Pass(t.Context())
		require.EqualError(t, err, "its upkeep lease: denied")
		require.Equal(t, Totals{Merged: 2}, done)
	})
}
