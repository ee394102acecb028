package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/presence"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A table may have passed an unlisted entry under narrower settings than it has now. The records that it has gained
// may have been meant for a table that has lost them, and that had not committed them yet. Only the table's rows can
// tell, so it looks there for the records that it takes now. It cannot go back for those that it lacks,
// and sets them aside.

// These folders lie in the table's own, since an entry may also have been set aside as faulty.
const passedFolder, unsearchedFolder = "passed", "unsearched"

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
		w.update(func(s *state) {
			ours = slices.DeleteFunc(ours, func(e entry) bool { return e.head.Listed || s.repeats[e.number] })
		})
		if len(ours) == 0 {
			return nil
		}
		var lacked []entry
		err := catchPanic(func() (err error) {
			lacked, err = w.lackedOf(ctx, ours)
			return err
		})
		if err == nil {
			w.failedSearches.end()
			return w.setAllAside(ctx, passedFolder, lacked, errPassed)
		}
		// A table that cannot be read can still be written, and must not be held up for ever.
		if !w.failedSearches.hasLasted(ctx, w.engine.options.SetAside) {
			return err
		}
		const cause = "an earlier release accepted this request, and the table may have it, but cannot be searched: %w"
		return w.setAllAside(ctx, unsearchedFolder, ours, fmt.Errorf(cause, err))
	})
}

// lackedOf returns the parts of some entries that the table takes, but does not have.
func (w *worker) lackedOf(ctx context.Context, entries []entry) (lacked []entry, _ error) {
	days := map[vector.Day]bool{}
	for _, e := range entries {
		days[vector.DayOf(e.head.Time)] = true
	}
	snapshot, err := w.Snapshot(ctx, func(day vector.Day) bool { return days[day] })
	if err != nil {
		return nil, err
	}
	step := func() { w.update(func(s *state) { s.headway.step() }) }
	search := presence.NewSearch(snapshot, w.Layout, days)
	var sought []entry
	for _, e := range entries {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		step()
		fault := catchPanic(func() error {
			r, err := e.head.Request(e.payload)
			if err == nil {
				search.Add(r)
			}
			return err
		})
		if fault != nil {
			lacked = append(lacked, e)
		} else {
			sought = append(sought, e)
		}
	}
	if err := search.Run(ctx, step); err != nil {
		return nil, err
	}
	for i, e := range sought {
		if !search.HasAll(i) {
			step()
			lacked = append(lacked, e.part(func(r *request.Request) *request.Request { return search.Lacked(i, r) }))
		}
	}
	return lacked, nil
}
