package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	// freshFor is how long a snapshot is used before the log is read again. An idle server makes no request.
	freshFor = 2 * time.Second
	// longestOpen ends a reading of the log that hangs, so that a later one can succeed.
	longestOpen = 5 * time.Minute
	// forgetEvery is how often the caches drop the files that have left a table. Merges replace files all the time,
	// and so would fill the caches to their limits, however small the table.
	forgetEvery = time.Minute
)

// freshTable shares a recent snapshot among queries. A goroutine of its own reads the log,
// so that the work is not lost if the client that has caused it leaves.
type freshTable struct {
	source      records.Source
	signal      request.Signal
	requests    chan refreshRequest
	log         *slog.Logger
	tellMissing sync.Once
	last        atomic.Pointer[opened]
	hasExisted  atomic.Bool
}

// refreshRequest asks for a snapshot that has every commit made before some moment.
type refreshRequest struct {
	notBefore time.Time
	answer    chan *opened
}

type opened struct {
	began time.Time
	table records.Table
	err   error
}

func (o *opened) isMissing() bool { return errors.Is(o.err, records.ErrNoTable) }

func newFreshTable(source records.Source, signal request.Signal, log *slog.Logger) *freshTable {
	t := &freshTable{source: source, signal: signal, log: log, requests: make(chan refreshRequest)}
	t.last.Store(&opened{})
	return t
}

// hasVanished reports whether the table was missing at the last look, and not at an earlier one.
func (t *freshTable) hasVanished() bool { return t.last.Load().isMissing() && t.hasExisted.Load() }

// since returns what a reading of the log has given that began after a moment.
func (t *freshTable) since(ctx context.Context, notBefore time.Time) (*opened, error) {
	if last := t.last.Load(); last.began.After(notBefore) {
		return last, nil
	}
	asked := refreshRequest{notBefore, make(chan *opened, 1)}
	for requests := t.requests; ; {
		select {
		case requests <- asked:
			requests = nil
		case fresh := <-asked.answer:
			return fresh, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// run answers the requests until the context ends.
func (t *freshTable) run(ctx context.Context, files *api.FileCache) {
	open, forgotten := t.source.Opener(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case asked := <-t.requests:
			if !t.last.Load().began.After(asked.notBefore) {
				t.last.Store(t.reopen(ctx, open))
			}
			last := t.last.Load()
			asked.answer <- last
			if last.err == nil && time.Since(forgotten) >= forgetEvery {
				isGone := last.table.Gone()
				api.ForgetFiles(files, isGone)
				t.source.Cache.ForgetFooters(isGone)
				forgotten = time.Now()
			}
		}
	}
}

func (t *freshTable) reopen(ctx context.Context, open func(context.Context) (records.Table, error)) *opened {
	ctx, cancel := context.WithTimeout(ctx, longestOpen)
	defer cancel()
	fresh := &opened{began: time.Now()}
	fresh.table, fresh.err = open(ctx)
	switch {
	case fresh.isMissing():
		t.tellMissing.Do(func() {
			t.log.Warn("A table is missing",
				"table", t.source.Name, "flag", fmt.Sprintf("--%s-table", t.signal), "lake", t.source.Root.URL(""))
		})
	case fresh.err != nil:
	case !fresh.table.Schema.HasField(rows.RestoreScopeColumn) || !restore.MayHold(fresh.table.Schema, t.signal):
		const unfit = "table %s does not hold %s in the otel schema; name one that does with --%[2]s-table"
		fresh.err = api.Invalid(unfit, t.source.Name, t.signal)
	default:
		t.hasExisted.Store(true)
	}
	return fresh
}
