// Package ingest moves requests through the journal into tables, exactly once.
//
// Accept makes a request durable, and converts it for each table that is keeping
// up. Each table has a goroutine that writes files and commits them. A table that
// falls behind, or must start over, reads the journal instead, so an outage costs
// disk and not memory. A commit covers whole entries, and records the last one's
// number under the journal's id.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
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
	Sink    lake.Sink
}

// Takes reports whether requests of a signal and stream are for the table.
func (t *Table) Takes(signal request.Signal, stream request.Stream) bool {
	return t.Layout.Takes(signal) && (len(t.Streams) == 0 || slices.Contains(t.Streams, stream.Project+"/"+stream.Source))
}

// Options configure an Engine.
type Options struct {
	Tables  []Table
	Commit  Conditions
	Journal journal.Options
	// AwaitCommit makes Accept wait until the request is in every table.
	AwaitCommit bool
	// Deduplicate is how long an identical request counts as a resend.
	Deduplicate time.Duration
	// Alias is added to the journal's id. It lets a copy of a journal commit as a writer of its own.
	Alias string
	// RowMemory is the memory for one table's rows; zero picks it by the number of tables.
	RowMemory int
	// SetAside takes the requests that cannot be converted.
	SetAside store.Store
	Logger   *zap.Logger
	// Committed and Changed may be nil. Changed is called when a table starts or stops failing.
	Committed func(table string, took time.Duration)
	Changed   func()
}

var (
	// ErrTwin means that a copy of the journal is, or was, in use elsewhere.
	ErrTwin = errors.New("the table holds a commit from a copy of this journal; nothing was skipped. " +
		"Give each collector a journal of its own, and commit this one's entries with `lakehouse drain --alias`")
	// ErrUndecided means that the request was taken, but not stored in time.
	// It may still be, so trying again may double it.
	ErrUndecided = errors.New("the request is not committed yet")
)

// Misconfigured reports whether an error lasts until someone changes the settings.
func Misconfigured(err error) bool {
	return errors.Is(err, ErrTwin) || errors.Is(err, lake.ErrOtherTable) || errors.Is(err, store.ErrUnconditional) ||
		errors.As(err, new(delta.ColumnError))
}

// Engine feeds a set of tables from one journal. It is safe for concurrent use.
type Engine struct {
	options Options
	journal *journal.Journal
	recent  *recent // nil unless resends are dropped
	tables  []*table

	duplicates, damaged atomic.Int64
	refusing            atomic.Bool

	release    signal
	stopping   chan struct{}
	background context.Context // never ends
	cancel     context.CancelFunc
	workers    sync.WaitGroup
}

// signal wakes a goroutine, or leaves word for it.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// clear takes back the word that was left, if any was.
func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}

// Start opens the journal and starts the tables' goroutines. It does not wait for the store.
func Start(ctx context.Context, options Options) (_ *Engine, err error) {
	options.RowMemory = cmp.Or(options.RowMemory, min(20<<20, max(4<<20, 100<<20/len(options.Tables))))
	e := &Engine{options: options, release: make(signal, 1), stopping: make(chan struct{}), background: context.WithoutCancel(ctx)}
	for _, declared := range options.Tables {
		e.tables = append(e.tables, newTable(e, declared))
	}
	if err := e.openJournal(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(e.background)
	e.cancel = cancel
	for _, t := range e.tables {
		e.workers.Go(func() { t.run(ctx) })
	}
	e.workers.Go(func() { e.releaseSegments(ctx) })
	e.release.raise()
	return e, nil
}

func (e *Engine) openJournal(ctx context.Context) (err error) {
	if e.options.Deduplicate > 0 {
		e.recent = newRecent(e.options.Deduplicate)
	}
	var unknown error
	options := e.options.Journal
	options.Found = func(number uint64, data []byte) {
		head, payload, err := request.DecodeHead(data)
		if unknown = cmp.Or(unknown, err); err == nil {
			e.recent.remember(head.Digest, head.Time, true)
			e.offer(number, &head, len(payload), nil)
		}
	}
	options.Damaged = func(path string) {
		e.damaged.Add(1)
		e.options.Logger.Error("Part of the journal is damaged and its requests are lost; the entries around it are kept", zap.String("set_aside_as", path))
	}
	if e.journal, err = journal.Open(ctx, options); err != nil {
		return err
	}
	if err = unknown; err == nil {
		err = e.recent.open(ctx, options.FS, filepath.Join(options.Dir, "recent"))
	}
	if err != nil {
		return errors.Join(err, e.journal.Close())
	}
	return nil
}

// InMemory returns the options of a journal that lasts only as long as the process.
// It serves AwaitCommit, where nothing is acknowledged from it, and bounds what waits.
func InMemory() journal.Options {
	return journal.Options{FS: vfs.NewMemory(), Dir: string(filepath.Separator) + "journal", MaxSize: 128 << 20}
}

// Check waits until each table was opened once or the context ends, and returns
// the errors that only a change of settings can mend.
func (e *Engine) Check(ctx context.Context) error {
	var faults []error
	for _, t := range e.tables {
		select {
		case <-t.tried:
		case <-ctx.Done():
		}
		if err := t.status().Err; Misconfigured(err) {
			faults = append(faults, fmt.Errorf("table %s: %w", t.Name, err))
		}
	}
	return errors.Join(faults...)
}

// Accept takes a request. If it returns nil, the request will be in each of its tables once.
func (e *Engine) Accept(ctx context.Context, r *request.Request) error {
	head := request.Head{Envelope: r.Envelope, Signal: r.Signal, Records: r.Records()}
	if head.Records == 0 {
		return nil
	}
	number, err := e.record(ctx, &head, r)
	if errors.Is(err, journal.ErrUndecided) {
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	if err != nil {
		for _, t := range e.tables {
			t.refuse(&head)
		}
		return err
	}
	if !e.options.AwaitCommit {
		return nil
	}
	if err := e.await(ctx, number); err != nil {
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	for _, t := range e.tables {
		if t.wasSetAside(number) {
			return fmt.Errorf("table %s: %w", t.Name, ErrSetAside)
		}
	}
	return nil
}

func (e *Engine) record(ctx context.Context, head *request.Head, r *request.Request) (number uint64, err error) {
	if err := r.Check(); err != nil {
		return 0, err
	}
	payload, err := r.Proto()
	if err != nil {
		return 0, err
	}
	var first *sighting
	if e.recent != nil {
		var resent bool
		head.Digest = digest(head, payload)
		if first, resent, err = e.recent.claim(ctx, head.Digest); err != nil {
			return 0, err
		} else if resent {
			e.duplicates.Add(int64(head.Records))
			return first.number, nil
		}
	}
	err = e.journal.Append(ctx, func(result journal.Result) {
		if result.Err != nil {
			e.recent.abandon(first)
			return
		}
		e.recent.confirm(first, head.Time, result.Number)
		if result.Late { // The request is no longer ours to read.
			e.offer(result.Number, head, len(payload), nil)
			return
		}
		number = result.Number
		e.offer(number, head, len(payload), r)
	}, head.Encode(), payload)
	chance.Yield(ctx, string(head.ID[:]))
	if err != nil || e.journal.Size() > e.options.Journal.MaxSize/2 {
		e.makeRoom()
	}
	if refusing := err != nil && !errors.Is(err, journal.ErrTooLarge) && (ctx.Err() == nil || errors.Is(err, journal.ErrStalled)); e.refusing.Swap(refusing) != refusing {
		e.changed()
	}
	return number, err
}

// offer shows an entry to every table. The request is nil if it is not in hand.
func (e *Engine) offer(number uint64, head *request.Head, size int, r *request.Request) {
	for _, t := range e.tables {
		t.offer(number, head, size, r)
	}
}

func (e *Engine) changed() {
	if e.options.Changed != nil {
		e.options.Changed()
	}
}

// slowest returns the number up to which every table is done, and a table that is no further.
func (e *Engine) slowest() (number uint64, slowest *table) {
	number = math.MaxUint64
	for _, t := range e.tables {
		if done := t.progress().done; done < number {
			number, slowest = done, t
		}
	}
	return number, slowest
}

// makeRoom hurries the table that keeps the oldest segment alive.
func (e *Engine) makeRoom() {
	_, t := e.slowest()
	t.hurry()
	e.release.raise()
}

// releasePause keeps a stream of tiny commits from starting a segment each.
const releasePause = 200 * time.Millisecond

func (e *Engine) releaseSegments(ctx context.Context) {
	for _, t := range e.tables {
		<-t.tried // The old segments are what shows a copied journal up.
	}
	for {
		select {
		case <-e.release:
		case <-ctx.Done():
		}
		chance.Yield(ctx, "release")
		if ctx.Err() != nil {
			return
		}
		e.release.clear()
		if err := e.releaseDone(ctx); err != nil {
			e.options.Logger.Debug("The journal could not be trimmed yet", zap.Error(err))
			e.release.raise()
		}
		select {
		case <-time.After(releasePause):
		case <-ctx.Done():
		}
	}
}

func (e *Engine) releaseDone(ctx context.Context) error {
	if slices.ContainsFunc(e.tables, func(t *table) bool { return errors.Is(t.status().Err, ErrTwin) }) {
		return nil
	}
	done, _ := e.slowest()
	// The digests go first, since the entries that carry them are about to. But on a
	// full disk only the release makes room, and that matters more.
	return errors.Join(e.recent.save(ctx), e.journal.Release(done))
}

// await returns once every table is done with an entry.
func (e *Engine) await(ctx context.Context, number uint64) error {
	for _, t := range e.tables {
		if err := t.await(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

// Flush commits all that waits.
func (e *Engine) Flush(ctx context.Context) error {
	var newest uint64
	for _, t := range e.tables {
		newest = max(newest, t.hurry())
	}
	return e.await(ctx, newest)
}
