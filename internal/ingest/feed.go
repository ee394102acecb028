package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/pace"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// feed is what one table's worker and the senders share.
type feed struct {
	Table
	engine  *Engine
	removal *removal      // nil for a table of the settings
	former  []formerTable // oldest first
	health  *health
	pace    *pace.Pace
	wake    wakeup
	tried   chan struct{} // closed after the first attempt to open the table
	ended   chan struct{} // closed when the worker returns

	failedSearches streak // see review.go

	cores chan struct{} // holds a token for each sender that is converting

	mu     sync.Mutex
	state  state
	spares []*rows.Converter // empty ones, for the next rows
	moved  chan struct{}     // closed and replaced when state.done moves
}

func newFeed(e *Engine, declared Table, removed *removal) *feed {
	f := &feed{
		Table: declared, engine: e, removal: removed,
		health: newHealth(declared.Name, &e.options), pace: pace.New(), wake: newWakeup(),
		tried: make(chan struct{}), ended: make(chan struct{}), moved: make(chan struct{}),
		cores: make(chan struct{}, e.options.Cores), state: newState(e.options.Commit, e.options.Journal.MaxSize/4),
	}
	if e.sendersAwaitCommit() {
		// The sender of a request that is left behind would wait for a second commit, so a commit takes all it can.
		f.state.backlogBytes, f.state.backlogTime = MaxInHand, max(f.state.backlogTime, pace.UsualPatience)
	}
	return f
}

// update changes the state under the lock, and tells those who wait if the table has moved on.
func (f *feed) update(change func(*state)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.state.done
	change(&f.state)
	if f.state.done != before {
		f.pace.Passed(f.state.done)
		close(f.moved)
		f.moved = make(chan struct{})
		f.engine.release.raise()
	}
}

// offer shows the table a new entry. Entries take turns here, so it does no work: if the
// table is keeping up and the request is in hand, it returns the conversion for the sender to run.
func (f *feed) offer(e entry) (inHand *conversion) {
	f.update(func(s *state) {
		if !f.isFor(e) {
			s.offerForeign(e.number)
			return
		}
		s.offered = e.number
		if e.number <= s.cursor {
			return // The worker has read it from the journal already.
		}
		if s.live && e.request != nil {
			if b := s.admit(e.number, e.tally(), f.engine.now()); b != nil {
				inHand = &conversion{entry: e, feed: f, batch: b}
				return
			}
		}
		s.fallBehind(e.tally())
		f.wake.raise()
	})
	return inHand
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
