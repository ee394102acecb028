package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/presence"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A table may have passed an unlisted entry under narrower settings than it has now. The records that it has gained
// may have been meant for a table that has lost them, and that had not committed them yet. Only the table's rows can
// tell, so it looks there for the records that it takes now. It cannot go back for those that it lacks,
// and sets them aside.

var errPassed = errors.New("an earlier release accepted these records, and the table passed them without storing " +
	"them; if the upgrade moved them to this table, load them with `lakehouse import`, and otherwise delete the file")

// reviewLimit is large, since each round scans the table.
var reviewLimit = roundLimit{entries: 50_000, bytes: 32 << 20}

// lastToReview returns the last unlisted entry that the table has passed, or zero if all those are reviewed.
func (w *worker) lastToReview() (last uint64) {
	if w.Snapshot != nil {
		last = min(w.engine.lastUnlisted, uint64(w.position))
	}
	w.update(func(s *state) {
		if s.cursor >= last {
			last = 0
		}
	})
	return last
}

// reviewRound sets aside what the table lacks of the journal's next entries, and then moves past them.
func (w *worker) reviewRound(ctx context.Context, upTo uint64) error {
	return w.passRound(ctx, upTo, reviewLimit, func(ours []entry) error {
		unlisted := slices.DeleteFunc(ours, func(e entry) bool { return e.head.Listed })
		lacked, err := w.lackedOf(ctx, unlisted)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil: // A table that cannot be read can still be written, and must not be held up.
			return w.setAllAside(ctx, unlisted,
				fmt.Errorf("an earlier release accepted this request, and the table could not be searched for it: %w", err))
		}
		return w.setAllAside(ctx, lacked, errPassed)
	})
}

// lackedOf returns the parts of some entries that the table takes, but does not have.
func (w *worker) lackedOf(ctx context.Context, entries []entry) (lacked []entry, _ error) {
	search := presence.NewSearch(w.Layout)
	var sought []entry
	for _, e := range entries {
		err := catchPanic(func() error {
			r, err := e.head.Request(e.payload)
			if err == nil {
				search.Add(r)
			}
			return err
		})
		if err != nil {
			lacked = append(lacked, e)
		} else {
			sought = append(sought, e)
		}
	}
	err := table.RetryAFewTimes(ctx, func() error {
		return catchPanic(func() error { return search.Run(ctx, w.Snapshot) })
	})
	if err != nil {
		return nil, err
	}
	for i, e := range sought {
		if !search.HasAll(i) {
			lacked = append(lacked, e.part(func(whole *request.Request) *request.Request { return search.Lacked(i, whole) }))
		}
	}
	return lacked, nil
}
