package ingest

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// run feeds the table until the context ends. It never gives up on accepted data.
func (t *table) run(ctx context.Context) {
	defer close(t.ended)
	chance.Yield(ctx, t.Name)
	var tried bool
	for restarts := 0; !tried || ctx.Err() == nil; restarts++ {
		s := &session{table: t}
		err := t.retry(ctx, func() error {
			err := s.open(ctx)
			if !tried {
				tried = true
				t.fail(ctx, err)
				close(t.tried)
			}
			return err
		})
		if err == nil {
			err = s.feed(ctx)
		}
		s.close()
		if errors.Is(err, ErrTwin) {
			return
		}
		if errors.Is(err, errSpoiled) {
			continue
		}
		if !errors.Is(err, lake.ErrMoved) && !errors.Is(err, lake.ErrReplaced) {
			t.fail(ctx, err)
		}
		if s.committed {
			restarts = 0
		}
		t.pause(ctx, restarts)
	}
}

// retry is the table's lake.Retry.
func (t *table) retry(ctx context.Context, operation func() error) error {
	for retries := 0; ; retries++ {
		err := operation()
		if err == nil {
			t.beat()
		}
		if err == nil || lake.Final(err) || ctx.Err() != nil {
			return err
		}
		if t.fail(ctx, err); errors.Is(err, ErrTwin) {
			return err
		}
		t.pause(ctx, retries)
	}
}

func (t *table) pause(ctx context.Context, retries int) {
	wait := lake.Backoff(ctx, retries)
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	case <-t.engine.stopping:
		select {
		case <-time.After(min(wait, failingLimit/10)):
		case <-ctx.Done():
		}
	}
	chance.Yield(ctx, wait.String())
}

// session is the goroutine's state from reading the table's position until a commit
// cannot go ahead. Then all that was in memory is dropped, and read from the journal again.
type session struct {
	*table
	position  int64 // in the table, as we last saw or set it
	draft     lake.Draft
	spare     *rows.Converter
	reader    *journal.Reader
	held      *heldEntry
	committed bool
	cut       bool // commit at the next chance
}

// heldEntry is one that was read from the journal, but not wholly converted yet.
type heldEntry struct {
	number  uint64
	head    request.Head
	size    int
	request *request.Request // nil if the table has no use for it
}

func (s *session) writer() string {
	return "lakehouse-" + s.engine.journal.ID() + s.engine.options.Alias
}

func (s *session) open(ctx context.Context) (err error) {
	if err := s.Sink.Open(ctx); err != nil {
		return err
	}
	if s.position, err = s.Sink.Position(ctx, s.writer()); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.engine.journal.Issued(uint64(s.position)) {
		return ErrTwin
	}
	if s.report.ID != "" && s.report.ID != s.Sink.State().ID {
		s.logger.Warn("The table was deleted or made anew. Its earlier rows are gone, and new ones go to a new table")
	}
	s.report.State, s.report.Opened = s.Sink.State(), true
	return nil
}

func (s *session) close() {
	s.closeReader()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.add(s.landing)
	s.backlog.add(s.pending)
	s.rows.Reset()
	s.spoiled, s.steps = false, 0
	s.cursor, s.skip, s.live, s.dayEnded, s.pending, s.landing = s.done, 0, false, false, tally{}, tally{}
}

func (s *session) closeReader() {
	if s.reader != nil {
		s.reader.Close()
		s.reader = nil
	}
}

// recheck bounds a wait, so that a draft that grows old is noticed.
const recheck = time.Minute

func (s *session) feed(ctx context.Context) error {
	timer := time.NewTimer(recheck)
	defer timer.Stop()
	for ctx.Err() == nil {
		s.wake.clear()
		s.mu.Lock()
		if s.spoiled {
			s.mu.Unlock()
			return errSpoiled
		}
		commit, wait := s.due()
		live, idle := s.live, s.live && s.pending.records == 0
		var err error
		if commit || s.crowded() || s.skip > 0 && s.rows.Rows() > 0 {
			err = s.write(ctx, commit) // unlocks
		} else if s.mu.Unlock(); !live {
			err = s.catchUp(ctx)
		} else {
			if timer.Reset(min(wait, recheck)); idle {
				timer.Stop()
				s.recover()
			}
			select {
			case <-s.wake:
			case <-timer.C:
			case <-ctx.Done():
			}
			chance.Yield(ctx, s.Name)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// due reports whether to commit now, or else how long the oldest record may still wait.
func (s *session) due() (bool, time.Duration) {
	if s.pending.records == 0 || s.skip > 0 {
		return false, recheck
	}
	wait := s.engine.options.Commit.Interval - time.Since(s.pending.oldest)
	if s.reachedSize() || s.dayEnded || s.cut || s.firstPending <= s.singlyUntil || s.draft != nil && s.draft.Due() {
		return true, 0
	}
	// A backlog is all overdue, and is better taken in large commits.
	if !s.live {
		return s.pending.bytes >= s.engine.options.Journal.MaxSize/4 || s.hurried > s.done && s.cursor >= s.hurried, wait
	}
	return wait <= 0 || s.hurried > s.done, wait
}

// write turns the rows in memory into Parquet, and commits if told to.
// It is called with s.mu held, and releases it.
func (s *session) write(ctx context.Context, commit bool) error {
	if s.spare == nil {
		s.spare = s.newConverter()
	}
	full, last := s.rows, s.cursor
	s.rows, s.spare = s.spare, full
	if s.draft == nil {
		s.draft = s.Sink.Draft(s.day, s.retry)
	}
	if commit {
		s.landing, s.pending, s.dayEnded, s.cut = s.pending, tally{}, false, false
	}
	firstEntry, lastEntry := s.firstPending, s.lastPending
	s.step()
	s.mu.Unlock()

	began := time.Now()
	if full.Rows() > 0 {
		err := catchPanic(func() error { return s.draft.Write(ctx, full.Batch()) })
		if errors.As(err, new(*panicError)) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.spoil(firstEntry, lastEntry, err)
			return errSpoiled
		}
		if err != nil {
			return err
		}
		full.Reset()
	}
	if !commit {
		return nil
	}
	// No request is to blame for a panic here, so the table fails and its records wait.
	var receipt lake.Receipt
	err := catchPanic(func() (err error) {
		receipt, err = s.draft.Commit(ctx, lake.Step{Writer: s.writer(), From: s.position, To: int64(last)})
		return err
	})
	if err != nil {
		return err
	}
	s.position, s.draft, s.committed = int64(last), nil, true
	if committed := s.engine.options.Committed; committed != nil {
		committed(s.Name, time.Since(began))
	}
	s.recover()
	if err := s.Sink.Tidy(ctx); err != nil && ctx.Err() == nil {
		s.logger.Warn("No checkpoint was written; the next commit tries again", zap.Error(err))
	}
	s.landed(last, receipt)
	return nil
}

func (s *session) landed(last uint64, receipt lake.Receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.report
	r.Imported.Records, r.Imported.Bytes = r.Imported.Records+s.landing.records, r.Imported.Bytes+receipt.Bytes
	r.Imported.Files, r.Conflicts = r.Imported.Files+int64(receipt.Files), r.Conflicts+int64(receipt.Conflicts)
	r.State, r.LastCommit, s.landing = s.Sink.State(), time.Now(), tally{}
	if s.pending.records == 0 {
		last = s.cursor
	}
	s.finish(last)
}

// catchUp takes the next entry from the journal, or goes live if there is none.
func (s *session) catchUp(ctx context.Context) error {
	s.mu.Lock()
	cursor, offered := s.cursor, s.offered
	if s.live = cursor >= offered && s.held == nil; s.live {
		s.backlog = tally{}
		s.mu.Unlock()
		s.closeReader()
		return nil
	}
	s.mu.Unlock()
	if s.held == nil {
		if err := s.read(ctx, cursor, offered); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.held
	s.step()
	if entry.request != nil && !s.convert(entry.number, &entry.head, entry.size, entry.request) {
		return nil
	}
	if entry.request == nil && entry.number > s.cursor {
		s.pass(entry.number)
	}
	if s.held = nil; s.Takes(entry.head.Signal, entry.head.Stream) {
		s.backlog = tally{max(s.backlog.records-int64(entry.head.Records), 0), max(s.backlog.bytes-int64(entry.size), 0), entry.head.Time}
	}
	return nil
}

func (s *session) read(ctx context.Context, cursor, offered uint64) error {
	if s.reader == nil {
		s.reader = s.engine.journal.ReadAfter(cursor)
	}
	number, data, err := s.reader.Next()
	if err != nil {
		return err
	}
	if number == 0 {
		s.held = &heldEntry{number: offered} // What was left is damaged.
		return nil
	}
	head, payload, err := request.DecodeHead(data)
	if err != nil {
		return err
	}
	s.held = &heldEntry{number: number, head: head, size: len(payload)}
	// This is where entries that are already in the table are skipped.
	if number <= uint64(s.position) || !s.Takes(head.Signal, head.Stream) {
		return nil
	}
	s.mu.Lock()
	fault := s.faulty[number]
	s.mu.Unlock()
	if fault == nil {
		fault = catchPanic(func() (err error) {
			s.held.request, err = head.Request(payload)
			return err
		})
	}
	if fault == nil {
		return nil
	}
	if s.spoilIfBegun(number, fault) {
		return errSpoiled
	}
	// A commit soon after keeps the next faulty entry from undoing all this work again.
	s.held.request, s.cut = nil, true
	return s.setAside(ctx, s.held, payload, fault)
}
