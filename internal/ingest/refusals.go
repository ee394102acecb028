package ingest

import (
	"errors"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Refusal is a request that was not taken.
type Refusal struct {
	Time  time.Time
	Cause error

	size int64 // of its entry, or zero if it never reached the journal
}

// refused counts a request that was not taken, for whatever cause.
func (e *Engine) refused(head *request.Head, cause error) {
	for _, f := range e.feedsOf(head) {
		f.health.update(func(s *TableStatus) { s.Refused += int64(head.Records) })
	}
	e.refusedRequests.Add(1)
	e.lastRefusal.Store(&Refusal{Time: time.Now(), Cause: cause})
}

// setRefusing notes a request that the journal could not take, or with nil one that it could.
func (e *Engine) setRefusing(r *Refusal) {
	if before := e.refusing.Swap(r); (before == nil) != (r == nil) {
		e.options.Changed()
	}
}

// isRefusing reports whether the cause of the journal's last refusal still holds. It does not wait for
// another request to tell, since senders that were refused may stay away for long.
// Only a write shows that a failing disk works again.
func (e *Engine) isRefusing(last *Refusal) bool {
	if last != nil && (errors.Is(last.Cause, journal.ErrFull) || errors.Is(last.Cause, journal.ErrStalled)) {
		return !e.journal.HasRoom(last.size)
	}
	return last != nil
}

// forgetPastRefusal reports the change of health once the journal has room again.
func (e *Engine) forgetPastRefusal() {
	if last := e.refusing.Load(); last != nil && !e.isRefusing(last) && e.refusing.CompareAndSwap(last, nil) {
		e.options.Changed()
	}
}
