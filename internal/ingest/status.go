package ingest

import (
	"maps"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Amount is some records, their bytes, and the files that hold them.
type Amount struct{ Records, Bytes, Files int64 }

// TableStatus tells how a table is doing. Totals count from the start of the process.
type TableStatus struct {
	Name string
	// Opened is true once the table was found fit for its columns.
	Opened bool
	table.State
	// Waiting is in OTLP bytes. It may count records that the table's filter will
	// drop, or that it already has, until the table has read them from the journal.
	Waiting    Amount
	Oldest     time.Time // when the oldest waiting record came; zero if none waits
	Committed  Amount    // in stored bytes
	LastCommit time.Time
	Refused    int64 // records
	Dropped    int64 // records
	// SetAside counts the requests that it could not take. LastSetAside names the newest one's file and cause.
	SetAside     Amount
	LastSetAside string
	// Window is how far back the last commit looked for other collectors' copies of its requests, or zero.
	Window    time.Duration
	Conflicts int64
	Errors    int64
	Problems  map[string]int64 // by rows.Problem's kind
	// ProblemsIn counts them by column too.
	ProblemsIn map[ProblemPlace]int64
	// Err is why the table cannot commit now.
	Err error
}

// ProblemPlace is a kind of rows.Problem in one column, condition or instrument.
type ProblemPlace struct{ Kind, Subject string }

// Status tells how the engine is doing.
type Status struct {
	Tables                     []TableStatus
	JournalBytes, JournalLimit int64
	// Refusing is true from a request that the journal could not take until it could take that one.
	Refusing bool
	// RefusedRequests counts those that were not taken, for any cause. LastRefusal is nil if there was none.
	RefusedRequests int64
	LastRefusal     *Refusal
	// Dropped counts the records that were given up instead. LastDrop is nil if there were none.
	Dropped  int64
	LastDrop *Refusal
	// Accepted and Duplicates count records, whether or not a table takes them. Damaged counts segments.
	Accepted, Duplicates, Damaged int64
	// Untaken counts the records that went to no table.
	Untaken map[Untaken]int64
}

// Status returns a copy of the present state.
func (e *Engine) Status() Status {
	status := Status{
		JournalBytes: e.journal.Size(), JournalLimit: e.options.Journal.MaxSize,
		Refusing:        e.isRefusing(e.refusing.Load()),
		RefusedRequests: e.refusedRequests.Load(), LastRefusal: e.lastRefusal.Load(),
		Accepted: e.accepted.Load(), Duplicates: e.duplicates.Load(), Damaged: e.damaged.Load(),
		Untaken: e.untaken.totals(),
	}
	status.Dropped, status.LastDrop = e.drops.totals()
	for _, f := range e.feeds {
		waiting := f.progress().waiting
		f.health.update(func(s *TableStatus) {
			if f.Name == NoTable && waiting.records == 0 && s.SetAside.Files == 0 {
				return // Every record had a table after all.
			}
			copied := *s
			copied.Problems, copied.ProblemsIn = maps.Clone(s.Problems), maps.Clone(s.ProblemsIn)
			copied.Waiting = Amount{Records: waiting.records, Bytes: waiting.bytes}
			if waiting.records > 0 {
				copied.Oldest = waiting.oldest
			}
			status.Tables = append(status.Tables, copied)
		})
	}
	return status
}
