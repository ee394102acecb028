package ingest_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// slowDown makes the first table take a simulated millisecond over each record.
func slowDown(o *ingest.Options) (converted *atomic.Int64) {
	converted = new(atomic.Int64)
	slow := *o.Tables[0].Layout
	slow.Where = func(*rows.Row) bool {
		time.Sleep(time.Millisecond)
		converted.Add(1)
		return true
	}
	o.Tables[0].Layout, o.Journal.MaxSize = &slow, 64<<20
	return converted
}

func TestASlowTableHoldsUpNeitherTheAnswerNorAnotherTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slow, quick sink
		o := options(t, &slow, &quick)
		o.Commit.Records = 1
		converted := slowDown(&o)
		engine, began := start(t, o), time.Now()
		require.NoError(t, engine.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 3000)))
		require.NoError(t, engine.Accept(t.Context(), logs(2)))
		synctest.Wait()
		require.Less(t, time.Since(began), 150*time.Millisecond)
		require.Equal(t, []int64{0, 3010}, []int64{slow.rows.Load(), quick.rows.Load()})
		require.NoError(t, engine.Stop(t.Context()))
		require.Equal(t, []int64{3010, 3010}, []int64{slow.rows.Load(), converted.Load()})
	})
}

func TestSendersConvertSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Cores = 4
		slowDown(&o)
		engine, began := start(t, o), time.Now()
		var senders sync.WaitGroup
		for seed := range uint64(8) {
			senders.Go(func() { assert.NoError(t, engine.Accept(t.Context(), logs(seed))) })
		}
		senders.Wait()
		require.Equal(t, 20*time.Millisecond, time.Since(began))
		require.NoError(t, engine.Stop(t.Context()))
		require.Equal(t, []int64{80, 1}, []int64{s.rows.Load(), s.commits.Load()})
	})
}

func TestABacklogIsConvertedOnEveryCore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		s.down.Store(true)
		o := options(t, &s)
		o.Cores, o.Tables[0].Definition = 4, "slow"
		slowDown(&o)
		engine := start(t, o)
		for seed := range uint64(40) {
			require.NoError(t, engine.Accept(t.Context(), logs(seed)))
		}
		require.NoError(t, engine.Abort())

		s.down.Store(false)
		began := time.Now()
		require.NoError(t, start(t, o).Stop(t.Context()))
		require.Equal(t, 100*time.Millisecond, time.Since(began))
		require.EqualValues(t, 400, s.rows.Load())
	})
}
