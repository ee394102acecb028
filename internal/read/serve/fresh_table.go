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
	"github.com/otel-lakehouse/lakehouse/internal/table"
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

func newFreshTable(source records.Source, signal request.Signal, log *slog.Logger) *freshTable {
	t := &freshTable{source: source, signal: signal, log: log, requests: make(chan refreshRequest)}
	t.last.Store(&opened{})
	return t
}

// isChosen reports whether the table has another name than the usual one, and so is surely meant to exist.
func (t *freshTable) isChosen() bool { return t.source.Name != t.signal.String() }

// since returns a snapshot that has every commit made before a moment.
func (t *freshTable) since(ctx context.Context, notBefore time.Time) (records.Table, error) {
	if last := t.last.Load(); last.began.After(notBefore) {
		return last.table, last.err
	}
	asked := refreshRequest{notBefore, make(chan *opened, 1)}
	for requests := t.requests; ; {
		select {
		case requests <- asked:
			requests = nil
		case fresh := <-asked.answer:
			return fresh.table, fresh.err
		case <-ctx.Done():
			return records.Table{}, ctx.Err()
		}
	}
}

// run answers the requests until the context ends.
func (t *freshTable) run(ctx context.Context) {
	open := t.source.Opener()
	for {
		select {
		case <-ctx.Done():
			return
		case asked := <-t.requests:
			if !t.last.Load().began.After(asked.notBefore) {
				t.last.Store(t.reopen(ctx, open))
			}
			asked.answer <- t.last.Load()
		}
	}
}

func (t *freshTable) reopen(ctx context.Context, open func(context.Context) (records.Table, error)) *opened {
	ctx, cancel := context.WithTimeout(ctx, longestOpen)
	defer cancel()
	fresh := &opened{began: time.Now()}
	fresh.table, fresh.err = open(ctx)
	switch {
	case errors.Is(fresh.err, records.ErrNoTable) && t.isChosen():
		fresh.err = api.NotFound("--%s-table names a table that is missing: %v", t.signal, fresh.err)
	case errors.Is(fresh.err, records.ErrNoTable):
		t.tellMissing.Do(func() {
			t.log.Warn("A table is missing, and is served as empty until it appears",
				"table", t.source.Name, "flag", fmt.Sprintf("--%s-table", t.signal), "lake", t.source.Root.URL(""))
		})
		fresh.table, fresh.err = t.empty()
	case fresh.err != nil:
	case !fresh.table.Schema.HasField(rows.RestoreScopeColumn) || !restore.MayHold(fresh.table.Schema, t.signal):
		const unfit = "table %s does not hold %s in the otel schema; name one that does with --%[2]s-table"
		fresh.err = api.Invalid(unfit, t.source.Name, t.signal)
	}
	return fresh
}

// isMissing reports whether a table is the one that empty gives.
func isMissing(t records.Table) bool { return t.Store == nil }

// empty stands for a table that has no commit yet.
func (t *freshTable) empty() (records.Table, error) {
	otel := rows.Schemas[0]
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{t.signal: otel.Columns(t.signal, nil)}, nil)
	if err != nil {
		return records.Table{}, fmt.Errorf("the columns of %s: %w", t.signal, err)
	}
	return records.Of(&table.Snapshot{Ref: table.Delta.Ref(t.source.Name), Schema: layout.Schema}), nil
}
