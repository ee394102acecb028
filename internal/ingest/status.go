package ingest

import (
	"context"
	"maps"
	"time"

	"go.uber.org/zap"

	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Amount is some records, their bytes, and the files that hold them.
type Amount struct{ Records, Bytes, Files int64 }

// TableStatus tells how a table is doing. Totals count from the start of the process.
type TableStatus struct {
	Name string
	// Opened is true once the table was found fit for its columns.
	Opened bool
	lake.State
	// Waiting is in OTLP bytes. It may count records that the table's filter will
	// drop, or that it already has, until the table has read them from the journal.
	Waiting    Amount
	Oldest     time.Time // when the oldest waiting record came; zero if none waits
	Imported   Amount    // in stored bytes
	LastCommit time.Time
	Refused    int64 // records
	// SetAside counts the requests that could not be converted. LastSetAside names the newest one's file and cause.
	SetAside     Amount
	LastSetAside string
	Conflicts    int64
	Errors       int64
	Problems     map[string]int64 // by rows.Problem's kind
	// Err is why the table cannot commit now.
	Err error

	errLogged time.Time
}

// Status tells how the engine is doing.
type Status struct {
	Tables                     []TableStatus
	JournalBytes, JournalLimit int64
	// Refusing is true from a request that the journal could not take until one that it could.
	Refusing bool
	// Duplicates counts records; Damaged counts segments.
	Duplicates, Damaged int64
}

// Status returns a copy of the present state.
func (e *Engine) Status() Status {
	s := Status{
		JournalBytes: e.journal.Size(), JournalLimit: e.options.Journal.MaxSize, Refusing: e.refusing.Load(),
		Duplicates: e.duplicates.Load(), Damaged: e.damaged.Load(),
	}
	for _, t := range e.tables {
		s.Tables = append(s.Tables, t.status())
	}
	return s
}

func (t *table) status() TableStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, waiting := t.report, t.landing
	waiting.add(t.pending)
	waiting.add(t.backlog)
	s.Problems, s.Waiting = maps.Clone(s.Problems), Amount{Records: waiting.records, Bytes: waiting.bytes}
	if waiting.records > 0 {
		s.Oldest = waiting.oldest
	}
	return s
}

func (t *table) refuse(head *request.Head) {
	if t.Takes(head.Signal, head.Stream) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.report.Refused += int64(head.Records)
	}
}

func (t *table) beat() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step()
}

// A table that keeps failing is logged this often.
const logEvery = time.Minute

func (t *table) fail(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	r := &t.report
	known := r.Err
	if r.Err = err; known != err { //nolint:errorlint // The very same failure may be reported twice.
		r.Errors++
	}
	log := time.Since(r.errLogged) >= logEvery
	if log {
		r.errLogged = time.Now()
	}
	t.mu.Unlock()
	if log {
		t.logger.Warn("The table cannot commit; its records wait in the journal", zap.String("cause", err.Error()))
	}
	if known == nil || Misconfigured(err) != Misconfigured(known) {
		t.engine.changed()
	}
}

// recover notes that the table works.
func (t *table) recover() {
	t.mu.Lock()
	failed := t.report.Err != nil
	t.report.Err = nil
	t.mu.Unlock()
	if failed {
		t.logger.Info("The table works again")
		t.engine.changed()
	}
}
