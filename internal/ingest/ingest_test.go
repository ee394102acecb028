package ingest_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// sink counts rows, and fails while it is down.
type sink struct {
	down           atomic.Bool
	position, rows atomic.Int64
	commits        atomic.Int64
}

func (s *sink) Open(context.Context) error                      { return s.reachable() }
func (s *sink) Position(context.Context, string) (int64, error) { return s.position.Load(), nil }
func (s *sink) Begin(_ vector.Day, retry table.Retry) table.PendingCommit {
	return &pendingCommit{sink: s, retry: retry}
}
func (*sink) AfterCommit(context.Context) error { return nil }
func (*sink) Wait() error                       { return nil }
func (*sink) State() table.State                { return table.State{} }

func (s *sink) reachable() error {
	if s.down.Load() {
		return fmt.Errorf("the store is down")
	}
	return nil
}

type pendingCommit struct {
	*sink
	retry table.Retry
	held  atomic.Int64
}

func (p *pendingCommit) Write(_ context.Context, batch arrow.RecordBatch) error {
	p.held.Add(batch.NumRows())
	return nil
}
func (*pendingCommit) Due() bool { return false }

func (p *pendingCommit) Commit(ctx context.Context, step table.Step) (table.Receipt, error) {
	err := p.retry(ctx, p.reachable)
	if err == nil {
		p.position.Store(step.To)
		p.rows.Add(p.held.Load())
		p.commits.Add(1)
	}
	return table.Receipt{}, err
}

func options(t *testing.T, sinks ...*sink) ingest.Options {
	layout := layoutOf(t, request.Logs)
	o := ingest.Options{
		Commit: ingest.Conditions{Interval: time.Hour, Bytes: 1 << 30, Records: 1 << 30}, Logger: zap.NewNop(),
		Journal:  journal.Options{FS: vfs.NewMemory(), Dir: "/journal", MaxSize: 1 << 20},
		SetAside: store.Local(vfs.NewMemory(), "/set-aside"),
	}
	for i, s := range sinks {
		o.Tables = append(o.Tables, ingest.Table{Name: fmt.Sprint(i), Layout: layout, Sink: s})
	}
	return o
}

func start(t *testing.T, o ingest.Options) *ingest.Engine {
	engine, err := ingest.Start(t.Context(), o)
	require.NoError(t, err)
	synctest.Wait()
	return engine
}

func logs(seed uint64) *request.Request { return sample.NewShop(seed).Next(request.Logs, 10) }

func TestEachConditionCommitsAndNothingEarlier(t *testing.T) {
	payload, _ := logs(1).Proto()
	for _, c := range []ingest.Conditions{
		{Interval: time.Minute, Bytes: 1 << 30, Records: 1 << 30},
		{Interval: time.Hour, Bytes: int64(len(payload)) + 1, Records: 1 << 30},
		{Interval: time.Hour, Bytes: 1 << 30, Records: 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			o := options(t, &s)
			o.Commit = c
			engine := start(t, o)
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			time.Sleep(59 * time.Second)
			require.Equal(t, ingest.Amount{Records: 10, Bytes: int64(len(payload))}, engine.Status().Tables[0].Waiting)
			require.NoError(t, engine.Accept(t.Context(), logs(2)))
			time.Sleep(2 * time.Second)
			require.Equal(t, []int64{20, 1}, []int64{s.rows.Load(), s.commits.Load()})
			require.NoError(t, engine.Stop(t.Context()))
		})
	}
}

func TestAStuckTableHoldsUpNoOtherUntilTheJournalFills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck, well sink
		stuck.down.Store(true)
		o := options(t, &stuck, &well)
		o.Commit.Interval = time.Second
		engine, accepted := start(t, o), int64(0)
		for engine.Accept(t.Context(), logs(1)) == nil {
			accepted += 10
		}
		require.ErrorIs(t, engine.Accept(t.Context(), logs(1)), journal.ErrFull)
		time.Sleep(time.Minute)
		status := engine.Status()
		require.Equal(t, accepted, well.rows.Load())
		require.Equal(t, accepted, status.Tables[0].Waiting.Records)
		require.EqualValues(t, 20, status.Tables[0].Refused)
		require.EqualValues(t, 2, status.RefusedRequests)
		require.True(t, status.Refusing)
		require.ErrorContains(t, status.Tables[0].Err, "down")

		stuck.down.Store(false)
		time.Sleep(time.Minute)
		require.Equal(t, accepted, stuck.rows.Load())
		require.False(t, engine.Status().Refusing, "it has room again, though no request has come to show it")
		require.NoError(t, engine.Accept(t.Context(), logs(1)))
		require.NoError(t, engine.Status().Tables[0].Err)
		require.NoError(t, engine.Stop(t.Context()))
	})
}

func TestALongIntervalDoesNotFillTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := start(t, options(t, &sink{}, &sink{}))
		for range 2000 {
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			time.Sleep(10 * time.Millisecond)
		}
		require.NoError(t, engine.Stop(t.Context()))
	})
}

func TestAStopIsPromptWhileTheStoreIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		engine := start(t, o)
		s.down.Store(true)
		require.NoError(t, engine.Accept(t.Context(), logs(1)))
		began := time.Now()
		require.NoError(t, engine.Stop(t.Context()))
		require.Less(t, time.Since(began), 6*time.Second)
		s.down.Store(false)
		require.NoError(t, start(t, o).Stop(t.Context()))
		require.EqualValues(t, 10, s.rows.Load())
	})
}

func TestWhatCanNeverBeStoredIsRefusedWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		engine := start(t, options(t, &s))
		for depth, want := range map[int]error{request.MaxDepth: nil, request.MaxDepth + 1: request.ErrTooDeep} {
			r := logs(1)
			value := r.Logs.ResourceLogs().At(0).Resource().Attributes().PutEmpty("deep")
			for range depth {
				value = value.SetEmptySlice().AppendEmpty()
			}
			require.ErrorIs(t, engine.Accept(t.Context(), r), want)
		}
		huge := logs(1)
		huge.Logs.ResourceLogs().At(0).SetSchemaUrl(strings.Repeat("x", 1<<20))
		require.ErrorIs(t, engine.Accept(t.Context(), huge), journal.ErrTooLarge)
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 10, s.rows.Load())
	})
}
