package ingest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// work feeds the table until the context ends. It never gives up on accepted data.
//
// Each worker runs until it must start over. persist pauses before the next one only if the last failed.
func (f *feed) work(ctx context.Context) {
	if f.Sink != nil {
		defer f.Sink.Wait() //nolint:errcheck // A checkpoint that the stop cuts short is written after the next start.
	}
	defer close(f.ended)
	markTried := sync.OnceFunc(func() { close(f.tried) })
	defer markTried()
	chance.Yield(ctx, f.Name)
	retryable := func(err error) bool { return !errors.Is(err, ErrJournalCopied) }
	var err error
	for err == nil && ctx.Err() == nil {
		err = f.persist(ctx, retryable, func() error {
			w := f.newWorker()
			defer w.close()
			err := w.open(ctx)
			if err != nil {
				f.health.fail(ctx, err)
			}
			markTried()
			if err == nil {
				err = w.run(ctx)
			}
			if err != nil && f.removal.givesUpAfter(ctx, err, f.engine.options.SetAside) {
				return nil
			}
			return err
		})
	}
}

// persist tries an operation until it succeeds, fails for good or the context ends.
// The pauses are short once the engine is stopping.
func (f *feed) persist(ctx context.Context, retryable func(error) bool, operation func() error) error {
	policy := retry.Usual(0, func(err error) bool { return ctx.Err() == nil && retryable(err) })
	if f.engine.patient.Err() == nil {
		err := policy.Do(f.engine.patient, operation)
		if err == nil || !policy.Retryable(err) {
			return err
		}
		chance.Yield(ctx, "hurry "+f.Name+err.Error())
	}
	policy.LongestPause = failingLimit / 10
	return policy.Do(ctx, operation)
}

// retry is the table's table.Retry.
func (f *feed) retry(ctx context.Context, operation func() error) error {
	retryable := table.Retryable
	if f.removal != nil {
		retryable = func(error) bool { return false } // Its worker starts over instead, and may give up.
	}
	return f.persist(ctx, retryable, func() error {
		err := operation()
		if err == nil {
			f.update(func(s *state) { s.headway.step() })
		} else if table.Retryable(err) {
			f.health.fail(ctx, err)
		}
		return err
	})
}

// worker lives from reading the table's position until a commit cannot go ahead.
// Then all that was in memory is dropped, and a new worker reads it from the journal again.
// Its own fields need no lock. The feed's state does, and is reached through update.
type worker struct {
	*feed
	committer Committer
	writer    string
	position  int64 // in the table, as we last saw or set it
	reader    *journal.Reader
	held      *entry // was read from the journal, but is not admitted yet
	succeeded bool   // in at least one commit
	givenUp   error  // if set, each entry is set aside for this cause
}

func (f *feed) newWorker() *worker {
	committer := Committer{Name: f.Name, Sink: f.Sink, Retry: f.retry}
	return &worker{feed: f, committer: committer, writer: f.engine.writerName(), givenUp: f.removal.givenUp()}
}

// writerName is the name under which the tables keep this journal's position.
func (e *Engine) writerName() string {
	if e.options.AwaitCommit { // Its journal is in memory, and the next start has another.
		return delta.TemporaryApp + e.journal.ID()
	}
	return "lakehouse-" + e.journal.ID() + e.options.Alias
}

func (w *worker) open(ctx context.Context) (err error) {
	if w.givenUp != nil {
		w.askPosition(ctx)
		return nil
	}
	if err := w.Sink.Open(ctx); err != nil {
		return err
	}
	w.position, err = w.Sink.Position(ctx, w.writer)
	if err != nil {
		return err
	}
	if !w.engine.journal.Issued(uint64(w.position)) {
		return ErrJournalCopied
	}
	w.health.opened(w.Sink.State())
	return nil
}

// askPosition finds out what a table that was given up has already. Many can tell that, though they cannot commit.
func (w *worker) askPosition(ctx context.Context) {
	if w.Sink == nil {
		return
	}
	_ = w.Sink.Open(ctx)
	if position, err := w.Sink.Position(ctx, w.writer); err == nil && w.engine.journal.Issued(uint64(position)) {
		w.position = position
	}
}

func (w *worker) close() {
	w.closeReader()
	w.update((*state).startOver)
}

func (w *worker) closeReader() {
	if w.reader != nil {
		w.reader.Close()
		w.reader = nil
	}
}

// run works until it must start over. It returns nil if the next worker need not pause first.
func (w *worker) run(ctx context.Context) (err error) {
	for err == nil {
		switch t := w.nextTask(); t.action {
		case startOver:
			return nil
		case writeRows, commitRows:
			err = w.write(ctx, t)
		case convertRest:
			err = w.convert(ctx, t.unfinished)
		case readJournal:
			err = w.catchUp(ctx)
		case sleep:
			w.sleep(ctx, t.longest)
		}
		err = cmp.Or(err, ctx.Err())
	}
	// After these two there is nothing wrong: the table has only turned out to be elsewhere than we thought.
	if !errors.Is(err, table.ErrMoved) && !errors.Is(err, table.ErrReplaced) {
		w.health.fail(ctx, err)
	}
	if w.succeeded {
		return nil
	}
	return err
}

// task is a decision, with what the worker needs to carry it out without the lock.
type task struct {
	action  action
	longest time.Duration // of a sleep

	batch             *batch
	day               vector.Day
	first, last, upTo uint64            // the batch's, as they were at the decision
	converters        []*rows.Converter // to write
	unfinished        []*conversion
}

func (w *worker) nextTask() (t task) {
	w.wake.clear()
	known, caughtUp := facts{w.engine.now(), w.committer.Due()}, false
	w.update(func(s *state) {
		caughtUp = s.goLiveIfCaughtUp()
		b := s.current()
		t = task{batch: b, day: b.day, first: b.first, last: b.last, upTo: b.upTo}
		t.action, t.longest = s.next(known)
		switch t.action {
		case closeBatch:
			s.closeBatch()
			w.pace.BeginCommit()
		case convertRest:
			t.unfinished, b.unfinished = b.unfinished, nil
		case writeRows:
			t.converters, b.full = b.full, nil
		case commitRows:
			t.converters, b.full, b.withRoom = append(b.full, b.withRoom...), nil, nil
		}
		if t.action >= convertRest {
			s.headway.step()
		}
	})
	if caughtUp {
		w.closeReader()
	}
	return t
}

func (w *worker) sleep(ctx context.Context, longest time.Duration) {
	var due <-chan time.Time
	if longest > 0 {
		due = time.After(longest)
	} else {
		w.health.works() // Nothing waits, so nothing is failing.
	}
	select {
	case <-w.wake:
	case <-due:
	case <-ctx.Done():
	}
	chance.Yield(ctx, w.Name)
}

// write turns the task's rows into Parquet, and commits if the task says so.
func (w *worker) write(ctx context.Context, t task) error {
	began := time.Now()
	err := catchPanic(func() error {
		var batches []arrow.RecordBatch
		for _, converter := range t.converters {
			if converter.Rows() > 0 {
				batches = append(batches, converter.Batch())
			}
		}
		return w.committer.Write(ctx, t.day, batches...)
	})
	if errors.As(err, new(*panicError)) {
		w.update(func(s *state) { s.spoil(t.batch, t.first, t.last, err) })
		return nil
	}
	if err != nil {
		return err
	}
	w.recycle(t.batch, t.converters)
	if t.action != commitRows {
		return nil
	}
	// No request is to blame for a panic from here on, so the table fails and its records wait.
	var receipt table.Receipt
	err = catchPanic(func() (err error) {
		receipt, err = w.committer.Commit(ctx, w.stepOf(t))
		return err
	})
	if found, hasRepeats := errors.AsType[*table.RepeatError](err); hasRepeats {
		w.leaveOut(t, found)
		return nil
	}
	if err != nil {
		return err
	}
	w.position, w.succeeded = int64(t.upTo), true
	w.removal.succeeded()
	if report := w.engine.options.Committed; report != nil {
		report(w.Name, time.Since(began))
	}
	w.health.works()
	w.update(func(s *state) {
		w.health.committed(s.landing.converted.records, receipt, w.Sink.State())
		s.committed()
	})
	if err := catchPanic(func() error { return w.Sink.AfterCommit(ctx) }); err != nil && ctx.Err() == nil {
		w.health.logger.Warn("The commit is made, but a chore after it failed; later commits try again", zap.Error(err))
	}
	return nil
}
