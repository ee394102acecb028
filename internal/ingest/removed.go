package ingest

import (
	"context"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// A table that has left the settings still gets the entries that were accepted for it, under its former
// definition. But it may have been removed because it cannot commit, and it must not fill the journal.
// So if it keeps failing while the lake answers, its entries are set aside.

// removal is what a feed knows of a table that has left the settings.
type removal struct {
	until uint64 // the last entry that is for it

	// Only the feed's worker touches these.
	failures streak
	cause    error // why it was given up
}

// settleRemovedFeeds comes after the journal is opened, and keeps those that have entries.
func (e *Engine) settleRemovedFeeds() {
	e.feeds = slices.DeleteFunc(e.feeds, func(f *feed) bool {
		if f.removal == nil {
			return false
		}
		f.removal.until = min(f.removal.until, f.state.offered)
		if f.state.backlog.records > 0 && f.Name != NoTable {
			f.health.logger.Warn("The table has left the settings, but still gets what the journal holds for it")
		}
		return f.state.backlog.records == 0
	})
}

// isFor reports whether an entry is for the feed's table.
func (f *feed) isFor(e entry) bool {
	switch {
	case f.removal != nil && e.number > f.removal.until:
		return false
	case f.Name == NoTable:
		return f.engine.mayLackTable(e)
	case f.removal != nil && !e.head.Listed:
		return false
	}
	return f.Takes(e.head.Signal, e.head.Stream) || f.formerly(e) != nil
}

// givenUp returns why the entries are to be set aside, or nil. A table of the settings has no removal.
func (r *removal) givenUp() error {
	if r == nil {
		return nil
	}
	return r.cause
}

// givesUpAfter notes a failure, and reports whether it is one too many.
func (r *removal) givesUpAfter(ctx context.Context, failure error, lake store.Store) bool {
	if r == nil || r.cause != nil {
		return false
	}
	if r.failures.hasLasted(ctx, lake) {
		r.cause = fmt.Errorf("the table has left the settings, and cannot commit: %w", failure)
	}
	return r.cause != nil
}

func (r *removal) succeeded() {
	if r != nil {
		r.failures.end()
	}
}
