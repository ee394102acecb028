package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// feed is what one table's worker and the senders share.
type feed struct {
	Table
	engine *Engine
	health *health
	wake   wakeup
	tried  chan struct{} // closed after the first attempt to open the table
	ended  chan struct{} // closed when the worker returns

	mu    sync.Mutex
	state state
	rows  *rows.Converter // the pending rows that are not written yet
	moved chan struct{}   // closed and replaced when state.done moves
}

func newFeed(e *Engine, declared Table) *feed {
	f := &feed{
		Table: declared, engine: e, health: newHealth(declared.Name, &e.options), wake: newWakeup(),
		tried: make(chan struct{}), ended: make(chan struct{}), moved: make(chan struct{}),
		state: state{
			conditions: e.options.Commit, backlogBytes: e.options.Journal.MaxSize / 4, faulty: map[uint64]error{},
		},
	}
	f.rows = f.newConverter()
	return f
}

func (f *feed) newConverter() *rows.Converter { return rows.NewConverter(f.Layout, f.health.problem) }

// update changes the state under the lock, and tells those who wait if the table has moved on.
func (f *feed) update(change func(*state)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.state.done
	change(&f.state)
	if f.state.done != before {
		close(f.moved)
		f.moved = make(chan struct{})
		f.engine.release.raise()
	}
}

// offer shows the table a new entry.
func (f *feed) offer(e entry) {
	f.update(func(s *state) {
		if !f.Takes(e.head.Signal, e.head.Stream) {
			s.offerForeign(e.number)
			return
		}
		s.offered = e.number
		if e.number <= s.cursor {
			return // The worker has read it from the journal already.
		}
		wasIdle := s.pending.records == 0
		if !s.live || e.request == nil || !f.convert(e) {
			s.fallBehind(e.tally())
		}
		if wasIdle || !s.live || f.crowded() || s.reachedSize() {
			f.wake.raise()
		}
	})
}

// convert reports whether the whole entry is now among the pending rows. The caller holds the lock.
func (f *feed) convert(e entry) (whole bool) {
	if !f.state.admits(vector.DayOf(e.head.Time)) {
		return false
	}
	before, skip := f.rows.Rows(), f.state.skip
	err := catchPanic(func() error {
		skip, whole = f.rows.Append(e.request, skip, f.engine.options.RowMemory)
		return nil
	})
	if err != nil {
		f.state.spoil(e.number, e.number, err)
		return false
	}
	added := int64(f.rows.Rows() - before)
	f.state.converted(e.number, tally{added, int64(e.size) * added / int64(e.head.Records), e.head.Time}, skip, whole)
	return whole
}

// crowded leaves room for the requests that come while the rows are being taken. The caller holds the lock.
func (f *feed) crowded() bool {
	return f.rows.Rows() > 0 && f.rows.Size() >= f.engine.options.RowMemory/2
}

// hurry asks for a commit of all entries so far, and returns the newest.
func (f *feed) hurry() (newest uint64) {
	f.update(func(s *state) { s.hurried, newest = s.offered, s.offered })
	f.wake.raise()
	return newest
}

type progress struct {
	done    uint64
	moved   <-chan struct{}
	headway int
	waiting tally
}

func (f *feed) progress() progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return progress{f.state.done, f.moved, f.state.headway.count, f.state.waiting()}
}

// await returns once the table is done with an entry.
func (f *feed) await(ctx context.Context, number uint64) error {
	var cause error
	for {
		now := f.progress()
		if now.done >= number {
			return nil
		}
		if cause != nil {
			return fmt.Errorf("table %s: %w", f.Name, cmp.Or(f.health.err(), cause))
		}
		select {
		case <-now.moved:
		case <-f.ended:
			cause = errors.New("the exporter has stopped")
		case <-ctx.Done():
			cause = ctx.Err()
		}
	}
}
