package serve

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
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
	source search.Source
	signal request.Signal
	wishes chan wish
	last   atomic.Pointer[opened]
}

// wish asks for a snapshot that has every commit made before some moment.
type wish struct {
	notBefore time.Time
	answer    chan *opened
}

type opened struct {
	began time.Time
	table search.Table
	err   error
}

func newFreshTable(source search.Source, signal request.Signal) *freshTable {
	t := &freshTable{source: source, signal: signal, wishes: make(chan wish)}
	t.last.Store(&opened{})
	return t
}

// since returns a snapshot that has every commit made before a moment.
func (t *freshTable) since(ctx context.Context, notBefore time.Time) (search.Table, error) {
	if last := t.last.Load(); last.began.After(notBefore) {
		return last.table, last.err
	}
	w := wish{notBefore, make(chan *opened, 1)}
	for wishes := t.wishes; ; {
		select {
		case wishes <- w:
			wishes = nil
		case fresh := <-w.answer:
			return fresh.table, fresh.err
		case <-ctx.Done():
			return search.Table{}, ctx.Err()
		}
	}
}

// run grants wishes until the context ends.
func (t *freshTable) run(ctx context.Context) {
	open := t.source.Opener()
	for {
		select {
		case <-ctx.Done():
			return
		case w := <-t.wishes:
			if !t.last.Load().began.After(w.notBefore) {
				t.last.Store(t.reopen(ctx, open))
			}
			w.answer <- t.last.Load()
		}
	}
}

func (t *freshTable) reopen(ctx context.Context, open func(context.Context) (search.Table, error)) *opened {
	ctx, cancel := context.WithTimeout(ctx, longestOpen)
	defer cancel()
	fresh := &opened{began: time.Now()}
	fresh.table, fresh.err = open(ctx)
	switch {
	case errors.Is(fresh.err, search.ErrNoTable):
		fresh.table, fresh.err = t.empty()
	case fresh.err != nil:
	case !fresh.table.Schema.HasField(rows.RestoreScopeColumn) || !restore.MayHold(fresh.table.Schema, t.signal):
		const unfit = "table %s does not hold %s in the otel schema; name one that does with --%[2]s-table"
		fresh.err = api.Invalid(unfit, t.source.Name, t.signal)
	}
	return fresh
}

// empty stands for a table that has no commit yet.
func (t *freshTable) empty() (search.Table, error) {
	otel := rows.Schemas[0]
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{t.signal: otel.Columns(t.signal, nil)}, nil)
	if err != nil {
		return search.Table{}, fmt.Errorf("the columns of %s: %w", t.signal, err)
	}
	return search.Table{Snapshot: &table.Snapshot{Ref: table.Delta.Ref(t.source.Name), Schema: layout.Schema}}, nil
}
