package ingest_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var padding = strings.Repeat("x", 16<<20)

// logOf returns one log in a request of a size.
func logOf(size int) *request.Request {
	r := request.New(request.Logs)
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	at.AppendEmpty()
	at.Log.Body().SetStr(padding[:size])
	return r
}

// withoutDisk returns the options of ack: commit.
func withoutDisk(t *testing.T, sinks ...*sink) ingest.Options {
	o := options(t, sinks...)
	o.AwaitCommit, o.Journal, o.Commit.Interval = true, ingest.InMemory(), time.Second
	return o
}

// observed has an engine log to what it returns.
func observed(o *ingest.Options) *observer.ObservedLogs {
	core, lines := observer.New(zap.InfoLevel)
	o.Logger = zap.New(core)
	return lines
}

// slowSink takes some time for each commit, and more for each row.
type slowSink struct {
	*sink
	latency, perRow time.Duration
}

func (s slowSink) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	return slowCommit{s.sink.Begin(day, retry).(*pendingCommit), s}
}

type slowCommit struct {
	*pendingCommit
	slow slowSink
}

func (p slowCommit) Commit(ctx context.Context, step table.Step) (table.Receipt, error) {
	select {
	case <-time.After(p.slow.latency + time.Duration(p.held.Load())*p.slow.perRow):
		return p.pendingCommit.Commit(ctx, step)
	case <-ctx.Done():
		return table.Receipt{}, ctx.Err()
	}
}

func TestBeyondTheBytesInHandASenderIsRefusedAtOnceAndAQueueWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Journal.MaxSize = 1 << 30
		o.Journal.FS = troubledDisk{o.Journal.FS, func() error { time.Sleep(time.Second); return nil }}
		engine, retrying := start(t, o), ingest.FromRetryingSender(t.Context())
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() { require.NoError(t, engine.Accept(retrying, logOf(ingest.MaxInHand/4))) })
		}
		synctest.Wait()
		began := time.Now()
		require.ErrorIs(t, engine.Accept(retrying, logOf(1)), ingest.ErrOverloaded)
		require.Zero(t, time.Since(began))
		require.NoError(t, engine.Accept(t.Context(), logOf(1)))
		senders.Wait()
		require.NoError(t, engine.Accept(retrying, logOf(1)))
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 6, s.rows.Load())
		require.EqualValues(t, 1, engine.Status().Tables[0].Refused)
	})
}

const (
	patience = 5 * time.Second
	// A flood is measured for one such period, after another in which the table learns.
	floodPeriod = 30 * time.Second
)

// impatientSenders give a request its context.
var impatientSenders = map[string]func(context.Context) (context.Context, context.CancelFunc){
	"senders that tell their deadline": func(ctx context.Context) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, patience)
	},
	"senders that hang up": func(ctx context.Context) (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancel(ctx)
		time.AfterFunc(patience, cancel)
		return ctx, cancel
	},
}

// flood has 60 senders send more than a table can take, and counts how their accepted requests end.
func flood(
	t *testing.T, to slowSink, limit func(context.Context) (context.Context, context.CancelFunc),
) (answered, timedOut int64) {
	o := withoutDisk(t, to.sink)
	o.Tables[0].Sink = to
	engine, began := start(t, o), time.Now()
	var senders sync.WaitGroup
	for sender := range uint64(60) {
		pauses := rand.New(rand.NewPCG(sender, 0))
		senders.Go(func() {
			for time.Since(began) < 2*floodPeriod {
				ctx, cancel := limit(ingest.FromRetryingSender(t.Context()))
				err := engine.Accept(ctx, logOf(200_000))
				cancel()
				isMeasured := time.Since(began)/floodPeriod == 1
				if isMeasured && err == nil {
					atomic.AddInt64(&answered, 1)
				} else if isMeasured && errors.Is(err, ingest.ErrUndecided) {
					atomic.AddInt64(&timedOut, 1)
				}
				time.Sleep(time.Duration(pauses.Int64N(int64(4 * time.Second))))
			}
		})
	}
	senders.Wait()
	require.NoError(t, engine.Stop(t.Context()))
	return answered, timedOut
}

func TestOnANarrowLinkTheAcceptedRequestsFinish(t *testing.T) {
	const perRow = 200 * time.Millisecond
	for name, limit := range impatientSenders {
		synctest.Test(t, func(t *testing.T) {
			answered, timedOut := flood(t, slowSink{&sink{}, 200 * time.Millisecond, perRow}, limit)
			require.Zero(t, timedOut, name)
			require.Greater(t, answered, int64(floodPeriod/perRow*3/4), name)
		})
	}
}

func TestWhereSendersCannotWaitForTwoCommitsTheAcceptedRequestsFinishToo(t *testing.T) {
	const latency = patience * 3 / 5
	for name, limit := range impatientSenders {
		synctest.Test(t, func(t *testing.T) {
			answered, timedOut := flood(t, slowSink{&sink{}, latency, 0}, limit)
			require.Zero(t, timedOut, name)
			require.Greater(t, answered, int64(floodPeriod/latency*15), name)
		})
	}
}

func TestOnADistantStoreNoUsualSenderHasToTimeOutFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := withoutDisk(t, &s)
		o.Tables[0].Sink = slowSink{&s, 6 * time.Second, 0}
		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logOf(1)))
		var senders sync.WaitGroup
		for range 600 {
			time.Sleep(100*time.Millisecond + 1) // One that comes in the instant when a commit begins may miss it.
			senders.Go(func() {
				began := time.Now()
				_ = engine.Accept(ingest.FromRetryingSender(t.Context()), logOf(2<<20))
				assert.Less(t, time.Since(began), 9*time.Second)
			})
		}
		senders.Wait()
		require.NoError(t, engine.Stop(t.Context()))
		require.Greater(t, s.rows.Load(), int64(75))
	})
}

func TestACommitLeavesNoWaitingSenderBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := withoutDisk(t, &s)
		o.Tables[0].Sink = slowSink{&s, 5 * time.Second, 0}
		o.RowMemory = 1 << 20 // So the senders leave most of the converting to the worker, which is busy.
		engine := start(t, o)
		var senders sync.WaitGroup
		send := func(size int) {
			senders.Go(func() { assert.NoError(t, engine.Accept(t.Context(), logOf(size))) })
			synctest.Wait()
		}
		send(1)
		time.Sleep(2 * time.Second)
		for range 12 {
			send(4 << 20)
		}
		senders.Wait()
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 2, s.commits.Load())
	})
}

func TestATableWithNoRoomLeftCommitsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := withoutDisk(t, &sink{})
		o.Commit.Interval = time.Hour
		engine, began := start(t, o), time.Now()
		require.NoError(t, engine.Accept(ingest.FromRetryingSender(t.Context()), logOf(9<<20)))
		require.Zero(t, time.Since(began))
		require.NoError(t, engine.Stop(t.Context()))
	})
}

func TestAStuckTableShedsOnlyNewRequestsOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck, well sink
		stuck.down.Store(true)
		o := withoutDisk(t, &stuck, &well)
		o.Deduplicate.Window, o.Tables[0].Streams = time.Hour, []string{"/"}
		engine := start(t, o)
		send := func(r *request.Request) error {
			ctx, cancel := context.WithTimeout(ingest.FromRetryingSender(t.Context()), 5*time.Second)
			defer cancel()
			return engine.Accept(ctx, r)
		}
		require.ErrorIs(t, send(logOf(9<<20)), ingest.ErrUndecided)
		require.ErrorContains(t, send(logOf(1)), "table 0 cannot commit, and takes no more requests")
		require.ErrorIs(t, send(logOf(9<<20)), ingest.ErrUndecided, "a resend waits for its original")
		elsewhere := logOf(1)
		elsewhere.Stream.Project = "shop"
		require.NoError(t, send(elsewhere))

		stuck.down.Store(false)
		time.Sleep(time.Minute)
		require.NoError(t, send(logOf(1)), "a request that was shed is not taken for a resend")
		require.NoError(t, engine.Stop(t.Context()))
		require.Equal(t, []int64{2, 3}, []int64{stuck.rows.Load(), well.rows.Load()})
	})
}

func TestWithoutADiskNothingSpeaksOfAJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		s.down.Store(true)
		o := withoutDisk(t, &s)
		o.Journal.MaxSize = 1 << 20
		lines := observed(&o)
		engine := start(t, o)
		send := func(size int, want string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := engine.Accept(ctx, logOf(size))
			require.ErrorContains(t, err, want)
			require.NotContains(t, err.Error(), "journal")
		}
		send(600_000, "not committed yet")
		send(600_000, "1 MiB of requests are waiting for a commit")
		send(2<<20, "send smaller batches")
		require.NoError(t, engine.Stop(t.Context()))
		send(1, "the exporter has stopped")
		require.NotZero(t, lines.FilterMessageSnippet("cannot commit").Len())
		require.NotZero(t, lines.FilterMessageSnippet("Stopping with records").Len())
		require.Empty(t, lines.FilterMessageSnippet("journal").All())
	})
}

func TestLightTrafficIsNeverShed(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ interval, latency, deadline, hangUp time.Duration }{
		{4000 * ms, 50 * ms, 5000 * ms, time.Hour},
		{1000 * ms, 300 * ms, 2000 * ms, time.Hour},
		{1000 * ms, 300 * ms, 30_000 * ms, 1200 * ms},
		{1000 * ms, 1500 * ms, 30_000 * ms, 2200 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			o := withoutDisk(t, &s)
			o.Commit.Interval, o.Tables[0].Sink = c.interval, slowSink{&s, c.latency, 0}
			engine, dice := start(t, o), rand.New(rand.NewPCG(1, 2))
			var senders sync.WaitGroup
			for i := range 300 {
				time.Sleep(time.Duration(dice.ExpFloat64() * float64(400*ms)))
				ctx, cancel := context.WithTimeout(ingest.FromRetryingSender(t.Context()), c.deadline)
				if i/5 == 10 {
					time.AfterFunc(c.hangUp, cancel)
				}
				r := logOf(500 + dice.IntN(5000))
				senders.Go(func() {
					defer cancel()
					_ = engine.Accept(ctx, r)
				})
			}
			senders.Wait()
			require.NoError(t, engine.Stop(t.Context()))
			require.EqualValues(t, 300, s.rows.Load(), "%+v", c)
		})
	}
}

func TestABurstWaitsForAQuickStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := withoutDisk(t, &s)
		o.Tables[0].Sink = slowSink{&s, 20 * time.Millisecond, 0}
		engine, retrying := start(t, o), ingest.FromRetryingSender(t.Context())
		require.NoError(t, engine.Accept(retrying, logOf(1000)))
		var senders sync.WaitGroup
		for range 12 {
			senders.Go(func() { require.NoError(t, engine.Accept(retrying, logOf(1<<20))) })
		}
		senders.Wait()
		require.NoError(t, engine.Stop(t.Context()))
	})
}

func TestABacklogOfWaitingSendersKeepsNoOtherOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := withoutDisk(t, &s)
		o.Tables[0].Sink = slowSink{&s, 1200 * time.Millisecond, 0}
		engine := start(t, o)
		var backlog sync.WaitGroup
		for range 20 {
			backlog.Go(func() {
				for range 2 {
					require.NoError(t, engine.Accept(t.Context(), logOf(4<<20)))
				}
			})
		}
		time.Sleep(500 * time.Millisecond)
		require.NoError(t, engine.Accept(ingest.FromRetryingSender(t.Context()), logOf(100)))
		backlog.Wait()
		require.NoError(t, engine.Stop(t.Context()))
	})
}

func TestATableThatStopsLeavesRoomForTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stopping, well sink
		o := withoutDisk(t, &stopping, &well)
		o.Tables[0].Streams = []string{"/"}
		o.Tables[1].Streams = []string{"shop/"}
		engine, retrying := start(t, o), ingest.FromRetryingSender(t.Context())
		require.NoError(t, engine.Accept(retrying, logOf(9<<20))) // The table learns that it can take any amount.
		stopping.down.Store(true)
		var senders sync.WaitGroup
		for range 20 {
			senders.Go(func() { _ = engine.Accept(retrying, logOf(4<<20)) })
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		elsewhere := logOf(1)
		elsewhere.Stream.Project = "shop"
		require.NoError(t, engine.Accept(retrying, elsewhere))
		stopping.down.Store(false)
		senders.Wait()
		require.NoError(t, engine.Stop(t.Context()))
	})
}
