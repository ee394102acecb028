// Package ingest moves requests through the journal into tables, exactly once.
//
// A request takes these steps:
//
//  1. Accept checks it, admits it if there is room (admit.go, places.go), and encodes it. Requests do this
//     concurrently, each on its sender's goroutine.
//  2. The journal gives it a number and syncs it. One sync serves all the requests that are waiting.
//  3. It is offered to each table's feed, serially and in order of number. If the table is keeping up, the
//     entry joins its open batch. Otherwise only its size is noted.
//  4. The sender converts it to rows for those batches. Senders do this concurrently, each into a converter of
//     its own, and leave to the worker what takes too long or does not fit. Now the sender is answered.
//  5. Each table has a worker, and the workers run concurrently. One reads the journal while its table is
//     behind, so an outage costs disk and not memory. It converts, and encodes Parquet, on several cores.
//  6. When a condition is met, the worker closes the batch, waits until all of it is converted, and commits it.
//     So commits are serial, cover whole entries, and record the last one's number under the journal's id.
//  7. Once every table is past a segment of the journal, one goroutine deletes it.
//
// When a commit cannot go ahead, the worker drops all that is in memory, asks the table how far it
// has got, and reads the journal from there. That one path serves crashes, lost answers and bugs alike.
//
// What a table does next is decided by its state (state.go), which does no I/O. The feed (feed.go) holds
// that state and its batches under one lock, and the worker (worker.go) carries the decisions out.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Conditions say when a table commits: at the first that is reached.
type Conditions struct {
	Interval time.Duration // the age of the oldest waiting record
	Bytes    int64         // of OTLP
	Records  int64
}

// Table describes a table to feed.
type Table struct {
	Name    string
	Layout  *rows.Layout
	Streams []string // as project/source; empty for all
	Where   string   // the text of the layout's condition, if it has one
	Sink    table.Sink
	// Definition, if set, is kept beside the journal. Options.Recall makes the table from it again.
	Definition string
}

// Takes reports whether requests of a signal and stream are for the table.
func (t *Table) Takes(signal request.Signal, stream request.Stream) bool {
	takesStream := len(t.Streams) == 0 || slices.Contains(t.Streams, stream.String())
	return takesStream && t.Layout.Takes(signal)
}

// Options configure an Engine.
type Options struct {
	Tables  []Table
	Commit  Conditions
	Journal journal.Options
	// AwaitCommit says that the journal is in memory, so that Accept waits until the request is in every table.
	AwaitCommit bool
	// Drop makes Accept never fail, and never wait for a commit. What cannot be taken is counted instead.
	Drop        bool
	Deduplicate resends.Rule
	// Alias is added to the journal's id. It lets a copy of a journal commit as a writer of its own.
	Alias string
	// RowMemory is the most that one converter's rows take; zero picks it by the number of tables.
	RowMemory int
	// Cores is how many one table may use at once; zero is all.
	Cores int
	// Recall returns a table that an earlier start had, and that may still have entries in the journal.
	Recall func(definition string) (Table, error)
	// SetAside takes the requests that a table cannot.
	SetAside store.Store
	Logger   *zap.Logger
	// Committed, Dropped and Changed may be nil. Changed is called when a table starts or stops failing.
	Committed func(table string, took time.Duration)
	Dropped   func(table string, records int64)
	Changed   func()
}

// ErrJournalCopied means that a copy of the journal is, or was, in use elsewhere.
var ErrJournalCopied = errors.New("the table holds a commit from a copy of this journal; nothing was skipped. " +
	"Give each collector a journal of its own, and commit this one's entries with `lakehouse drain --alias`")

// Misconfigured reports whether an error lasts until someone changes the settings.
func Misconfigured(err error) bool {
	return errors.Is(err, ErrJournalCopied) || errors.Is(err, table.ErrOtherTable) ||
		errors.Is(err, store.ErrUnconditional) || errors.As(err, new(delta.ColumnError))
}

// Engine feeds a set of tables from one journal. It is safe for concurrent use.
type Engine struct {
	options Options
	now     func() time.Time // by the clock that stamps the requests
	journal *journal.Journal
	resends *resends.Memory
	repeats countedRepeats
	untaken *untaken
	feeds   []*feed
	// oldestFound is the first entry that the journal had at the start, or zero.
	oldestFound uint64

	duplicates, damaged       atomic.Int64
	accepted, refusedRequests atomic.Int64
	// lastRefusal has any cause. Refusing is set only while the last append has failed through the journal's fault.
	lastRefusal, refusing atomic.Pointer[Refusal]

	ofRetryingSenders, ofWaitingSenders *budget.Budget // see MaxInHand
	drops                               *drops
	// unwritten has as its keys the heads of the requests on their way into the journal, if the engine may drop.
	unwritten sync.Map

	release wakeup
	// Until Stop ends patient, the workers take long pauses between attempts. Abort ends running.
	running, patient    context.Context
	abort, losePatience context.CancelFunc
	goroutines          sync.WaitGroup
}

// Start opens the journal and starts the tables' workers. It does not wait for the store.
func Start(ctx context.Context, options Options) (*Engine, error) {
	options.RowMemory = cmp.Or(options.RowMemory, min(20<<20, max(4<<20, 100<<20/len(options.Tables))))
	options.Cores = cmp.Or(options.Cores, runtime.GOMAXPROCS(0))
	if options.Changed == nil {
		options.Changed = func() {}
	}
	e := &Engine{
		options: options, release: newWakeup(), now: chance.Clock(ctx), drops: newDrops(options.Logger),
		ofRetryingSenders: budget.New(MaxInHand), ofWaitingSenders: budget.New(MaxInHand),
		resends: resends.NewMemory(options.Deduplicate.Window, chance.Clock(ctx)), untaken: newUntaken(options.Logger),
	}
	for _, declared := range options.Tables {
		e.feeds = append(e.feeds, newFeed(e, declared, nil))
	}
	listed, err := e.readRoster(ctx)
	if err == nil {
		err = e.recall(listed)
	}
	if err == nil {
		err = e.openJournal(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.settleFormerTables()
	e.settleRemovedFeeds()
	// On a full disk the engine must still start, since only its commits make room.
	if err := e.saveRoster(ctx, listed); err != nil {
		options.Logger.Warn("The list of tables could not be saved beside the journal", zap.Error(err))
	}
	if options.Deduplicate.Window > 0 && !options.AwaitCommit {
		if err := e.resends.Open(ctx, options.Journal); err != nil {
			options.Logger.Warn("Resends cannot be recognised across restarts yet", zap.Error(err))
		}
	}
	e.running, e.abort = context.WithCancel(context.WithoutCancel(ctx))
	e.patient, e.losePatience = context.WithCancel(e.running)
	for _, f := range e.feeds {
		e.goroutines.Go(func() { f.work(e.running) })
	}
	e.goroutines.Go(func() { e.releaseSegments(e.running) })
	e.release.raise()
	return e, nil
}

func (e *Engine) openJournal(ctx context.Context) (err error) {
	var unknownFormat error
	options := e.options.Journal
	options.KeepLate = e.options.Drop
	options.Found = func(number uint64, data []byte) {
		head, payload, err := request.DecodeHead(data)
		if err != nil {
			unknownFormat = err
			return
		}
		e.oldestFound = cmp.Or(e.oldestFound, number)
		e.resends.Found(&head, payload)
		e.offer(entry{number: number, head: &head, payload: payload})
	}
	options.Damaged = func(path string) {
		e.damaged.Add(1)
		e.options.Logger.Error(
			"Part of the journal is damaged and its requests are lost; the entries around it are kept",
			zap.String("set_aside_as", path))
	}
	e.journal, err = journal.Open(ctx, options)
	if err != nil {
		return err
	}
	if unknownFormat != nil {
		return errors.Join(unknownFormat, e.journal.Close())
	}
	return nil
}

// Check waits until each table was opened once or the context ends, and returns
// the errors that only a change of settings can mend.
func (e *Engine) Check(ctx context.Context) error {
	var faults []error
	for _, f := range e.feeds {
		select {
		case <-f.tried:
		case <-ctx.Done():
		}
		if err := f.health.err(); Misconfigured(err) && f.removal == nil {
			faults = append(faults, fmt.Errorf("table %s: %w", f.Name, err))
		}
	}
	return errors.Join(faults...)
}

// wakeup wakes a goroutine, at once or when it next waits.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) raise() {
	select {
	case w <- struct{}{}:
	default:
	}
}

func (w wakeup) clear() {
	select {
	case <-w:
	default:
	}
}
