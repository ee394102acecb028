package alerting

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

// watch looks at a table more often than most rules do. It thus notices a short outage,
// and sees a late commit's file before that is merged with others.
type watch struct {
	Table
	horizon *horizon
	log     *slog.Logger
	last    atomic.Pointer[look]
}

// look is what a watch has found at one time. The first has found nothing.
type look struct {
	reach
	at  time.Time
	err error
	// outdated is closed when there is a newer one.
	outdated chan struct{}
}

func newWatch(t Table, h *horizon, log *slog.Logger) *watch {
	w := &watch{Table: t, horizon: h, log: log}
	w.last.Store(&look{outdated: make(chan struct{})})
	return w
}

func (w *watch) run(ctx context.Context) {
	every := time.Second
	if w.horizon.slack() >= 5*time.Second {
		every = 5 * time.Second
	}
	for ctx.Err() == nil {
		w.look(ctx)
		// Rules fall due at round times of the lake, so the looks keep to those.
		due := time.Now().Add(-w.horizon.offset)
		select {
		case <-ctx.Done():
		case <-time.After(due.Truncate(every).Add(every).Sub(due)):
		}
	}
}

func (w *watch) look(ctx context.Context) {
	l := &look{at: time.Now().Round(0), outdated: make(chan struct{})}
	snapshot, err := w.Snapshot(ctx)
	if ctx.Err() != nil {
		return
	}
	if l.err = err; err != nil {
		w.horizon.fail(l.at)
	} else {
		l.reach = w.horizon.see(snapshot, l.at)
	}
	before := w.last.Swap(l)
	close(before.outdated)
	switch {
	case l.heldBy != "" && l.heldBy != before.heldBy:
		w.log.Warn("Rules are waiting for commits", "table", snapshot.Name, "reason", l.heldBy)
	case l.heldBy == "" && before.heldBy != "" && err == nil:
		w.log.Info("Rules have stopped waiting for commits", "table", snapshot.Name)
	}
}
