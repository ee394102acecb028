package ingest_test

import (
	"context"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
)

func TestWhatAnOutageLeavesNoRoomForIsDroppedAndCounted(t *testing.T) {
	for _, inMemory := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			var reported atomic.Int64
			s.down.Store(true)
			o := options(t, &s)
			o.Drop, o.AwaitCommit, o.Commit.Interval = true, inMemory, time.Second
			o.Dropped = func(_ string, records int64) { reported.Add(records) }
			lines := observed(&o)
			engine, began := start(t, o), time.Now()
			for range 30 {
				require.NoError(t, engine.Accept(t.Context(), logOf(100_000)))
			}
			require.Zero(t, time.Since(began))
			status := engine.Status()
			require.Equal(t, []int64{10, 20, 20, 20, 0}, []int64{
				status.Accepted, status.Dropped, status.Tables[0].Dropped, reported.Load(), status.RefusedRequests,
			})
			require.ErrorIs(t, status.LastDrop.Cause, journal.ErrFull)
			require.Equal(t, 1, lines.FilterMessageSnippet("were dropped").Len())

			s.down.Store(false)
			time.Sleep(time.Minute)
			require.NoError(t, engine.Accept(t.Context(), logOf(100_000)))
			require.NoError(t, engine.Stop(t.Context()))
			require.EqualValues(t, 11, s.rows.Load())
			logged := lines.FilterMessageSnippet("were dropped").All()
			require.Len(t, logged, 2)
			require.EqualValues(t, 19, logged[1].ContextMap()["records"])
		})
	}
}

func TestAStopDropsOnlyWhatNoDiskKeeps(t *testing.T) {
	for inMemory, dropped := range map[bool]int64{false: 0, true: 10} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			s.down.Store(true)
			o := options(t, &s)
			o.Drop, o.AwaitCommit = true, inMemory
			engine := start(t, o)
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			require.NoError(t, engine.Stop(t.Context()))
			require.Equal(t, dropped, engine.Status().Dropped)
		})
	}
}

func TestAStopCountsARecordOnceAndForEachTableThatLacksIt(t *testing.T) {
	for inMemory, want := range map[bool][]int64{false: {10, 10, 10, 10}, true: {10, 10, 10, 0}} {
		synctest.Test(t, func(t *testing.T) {
			var stuck, well sink
			stuck.down.Store(true)
			o := options(t, &stuck, &stuck, &well)
			o.Drop, o.AwaitCommit = true, inMemory
			if !inMemory {
				o.Journal.FS = troubledDisk{o.Journal.FS, func() error { time.Sleep(time.Hour); return syscall.EIO }}
			}
			engine := start(t, o)
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			require.NoError(t, engine.Stop(t.Context()))
			time.Sleep(24 * time.Hour)
			s := engine.Status()
			require.Equal(t, want, []int64{s.Dropped, s.Tables[0].Dropped, s.Tables[1].Dropped, s.Tables[2].Dropped})
		})
	}
}

func TestADiskThatHangsHoldsThePipelineUpOnce(t *testing.T) {
	for name, c := range map[string]struct {
		hang            time.Duration
		then            error
		stored, dropped int64
	}{
		"for a moment":       {hang: 5 * time.Second, stored: 50},
		"and then fails":     {hang: 5 * time.Second, then: syscall.EIO, stored: 40, dropped: 10},
		"until after a stop": {hang: time.Hour, dropped: 50},
	} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			var hasHung atomic.Bool
			o := options(t, &s)
			o.Drop = true
			o.Journal.FS = troubledDisk{o.Journal.FS, func() error {
				if hasHung.Swap(true) {
					return nil
				}
				time.Sleep(c.hang)
				return c.then
			}}
			engine, began := start(t, o), time.Now()
			for seed := range uint64(4) {
				require.NoError(t, engine.Accept(t.Context(), logs(seed)))
			}
			require.Equal(t, time.Second, time.Since(began), name)
			time.Sleep(time.Minute)
			require.NoError(t, engine.Accept(t.Context(), logs(5)))
			require.Equal(t, time.Minute+time.Second, time.Since(began), name)
			require.NoError(t, engine.Stop(t.Context()))
			require.Equal(t, []int64{c.stored, c.dropped}, []int64{s.rows.Load(), engine.Status().Dropped}, name)
			time.Sleep(time.Hour)
		})
	}
}

func TestARequestWhoseSenderHasGoneIsNotDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := withoutDisk(t, &s)
		o.Drop = true
		engine := start(t, o)
		ctx, cancel := context.WithTimeout(ingest.FromRetryingSender(t.Context()), 0)
		defer cancel()
		require.NoError(t, engine.Accept(ctx, logs(1)))
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 10, s.rows.Load())
	})
}
