package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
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
)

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
	// lastUnlisted is the last of those entries for which the roster does not speak, or zero.
	lastUnlisted uint64
	// listedAfter is the roster's After.
	listedAfter uint64
	// hasRoster says that the roster lists the present tables, and so speaks for new entries.
	hasRoster bool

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
	e.listedAfter = min(e.listedAfter, e.lastUnlisted)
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
		found, err := e.decode(number, data)
		if err != nil {
			unknownFormat = err
			return
		}
		e.oldestFound = cmp.Or(e.oldestFound, number)
		if !found.head.Listed {
			e.lastUnlisted = number
		}
		e.resends.Found(found.head, found.payload)
		e.offer(found)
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
