package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// table is the state that requests and the table's goroutine share.
// Always, done <= cursor; and cursor <= offered, but for damage in the journal.
type table struct {
	Table
	engine *Engine
	logger *zap.Logger
	wake   signal
	tried  chan struct{} // closed after the first attempt to open the table
	ended  chan struct{} // closed when the goroutine returns

	mu      sync.Mutex
	offered uint64 // the newest entry
	cursor  uint64 // entries up to here are converted
	skip    int    // and so many records of the next one
	done    uint64 // entries up to here are committed, or had nothing for the table
	hurried uint64 // entries up to here are to be committed now
	live    bool   // requests convert themselves; otherwise the goroutine reads the journal

	rows     *rows.Converter
	day      vector.Day // on which all that is pending was ingested
	dayEnded bool       // the next entry is of another day
	backlog  tally      // after the cursor
	pending  tally      // converted but not taken by a commit yet; counts rows, not records sent
	landing  tally      // taken by the commit under way

	firstPending, lastPending uint64 // the entries from which the pending rows come

	spoiled      bool             // the table must start over
	faulty       map[uint64]error // the entries to set aside
	singlyUntil  uint64           // entries up to here get a commit each
	wereSetAside []uint64

	steps, furthest int // work since done last moved: in this session, and in the one that came furthest
	beats           int // counts headway

	moved  chan struct{} // closed and replaced when done moves
	report TableStatus
	logged map[[2]string]bool // the problems that the log has named
}

// tally measures some requests.
type tally struct {
	records, bytes int64
	oldest         time.Time
}

func (t *tally) add(other tally) {
	if t.records == 0 || other.records > 0 && other.oldest.Before(t.oldest) {
		t.oldest = other.oldest
	}
	t.records, t.bytes = t.records+other.records, t.bytes+other.bytes
}

func newTable(e *Engine, declared Table) *table {
	t := &table{
		Table: declared, engine: e, logger: e.options.Logger.With(zap.String("table", declared.Name)),
		wake: make(signal, 1), tried: make(chan struct{}), ended: make(chan struct{}), moved: make(chan struct{}),
		report: TableStatus{Name: declared.Name, Problems: map[string]int64{}}, logged: map[[2]string]bool{},
		faulty: map[uint64]error{},
	}
	t.report.Version = -1
	t.rows = t.newConverter()
	return t
}

// newConverter's reports come while t.mu is held.
func (t *table) newConverter() *rows.Converter {
	return rows.NewConverter(t.Layout, func(p rows.Problem) {
		t.report.Problems[p.Kind]++
		if key := [2]string{p.Kind, p.Subject}; !t.logged[key] {
			t.logged[key] = true
			t.logger.Warn("A record or value did not fit the table; later ones are only counted",
				zap.String("problem", p.Kind), zap.String("in", p.Subject), zap.String("cause", p.Cause.Error()))
		}
	})
}

func (t *table) offer(number uint64, head *request.Head, size int, r *request.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	caughtUp := t.cursor >= t.offered && t.skip == 0
	t.offered = number
	switch {
	case number <= t.cursor:
	case !t.Takes(head.Signal, head.Stream):
		if caughtUp {
			t.pass(number)
		}
	default:
		first := t.pending.records == 0
		if !t.live || r == nil || !t.convert(number, head, size, r) {
			t.live = false
			t.backlog.add(tally{int64(head.Records), int64(size), head.Time})
		}
		if first || !t.live || t.crowded() || t.reachedSize() {
			t.wake.raise()
		}
	}
}

// pass moves the cursor over an entry. With no rows waiting, the table is done with it.
func (t *table) pass(number uint64) {
	t.cursor, t.skip = number, 0
	if t.pending.records == 0 && t.landing.records == 0 {
		t.finish(number)
	}
}

func (t *table) finish(number uint64) {
	if number > t.done {
		t.steps, t.furthest = 0, 0
		t.beats++
	}
	t.done = number
	maps.DeleteFunc(t.faulty, func(faulty uint64, _ error) bool { return faulty <= number })
	close(t.moved)
	t.moved = make(chan struct{})
	t.engine.release.raise()
}

// convert reports whether the whole entry is now among the pending rows.
func (t *table) convert(number uint64, head *request.Head, size int, r *request.Request) (whole bool) {
	day := vector.DayOf(head.Time)
	if t.dayEnded = t.pending.records > 0 && day != t.day; t.dayEnded {
		return false
	}
	before := t.rows.Rows()
	err := catchPanic(func() error {
		t.skip, whole = t.rows.Append(r, t.skip, t.engine.options.RowMemory)
		return nil
	})
	if err != nil {
		t.spoil(number, number, err)
		return false
	}
	if added := int64(t.rows.Rows() - before); added > 0 {
		if t.pending.records == 0 {
			t.firstPending = number
		}
		t.day, t.lastPending = day, number
		t.pending.add(tally{added, int64(size) * added / int64(head.Records), head.Time})
	}
	if whole {
		t.pass(number)
	}
	return whole
}

// crowded leaves room for the requests that come while the rows are being taken.
func (t *table) crowded() bool {
	return t.rows.Rows() > 0 && t.rows.Size() >= t.engine.options.RowMemory/2
}

func (t *table) reachedSize() bool {
	limits := t.engine.options.Commit
	return t.pending.records >= limits.Records || t.pending.bytes >= limits.Bytes
}

// hurry asks for a commit of all entries so far, and returns the newest.
func (t *table) hurry() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hurried = t.offered
	t.wake.raise()
	return t.offered
}

type progress struct {
	done    uint64
	moved   <-chan struct{}
	beats   int
	failing bool
}

func (t *table) progress() progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return progress{t.done, t.moved, t.beats, t.report.Err != nil}
}

var errStopped = errors.New("the exporter has stopped")

func (t *table) await(ctx context.Context, number uint64) error {
	for {
		now := t.progress()
		if now.done >= number {
			return nil
		}
		var cause error
		select {
		case <-now.moved:
			continue
		case <-t.ended:
			cause = errStopped
		case <-ctx.Done():
			cause = ctx.Err()
		}
		if t.progress().done >= number {
			return nil
		}
		if err := t.status().Err; err != nil {
			cause = err
		}
		return fmt.Errorf("table %s: %w", t.Name, cause)
	}
}

func (t *table) wasSetAside(number uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(t.wereSetAside, number)
}
