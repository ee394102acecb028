package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Follower finds the logs that are committed to a table from some moment on.
type Follower struct {
	source records.Source
	// tails has one for each format until the table exists.
	tails []table.Tail
	// unfinished has the files that a tail has given, while they cannot be read.
	unfinished *inOrder
}

// Follow returns the table as it is now, and a Follower of all that comes later.
// If the error is records.ErrNoTable, the Follower waits for the table.
func Follow(ctx context.Context, source records.Source) (records.Table, *Follower, error) {
	now, tails, err := source.OpenWithTails(ctx)
	return now, &Follower{source: source, tails: tails}, err
}

// pollEvery is the pause after a poll that found nothing, or failed.
const pollEvery = time.Second

// Logs delivers each new log that a query finds, once. The query's period and limit do not apply,
// since a log is new whatever time it gives. Logs that are found together come in order of time.
//
// It ends only with the context, with an error of deliver, or if the table turns out to hold no logs.
// It outlasts every failure of the store: trouble is told of each, and then given nil once a poll succeeds.
// Trouble is given records.ErrIncomplete if some logs were gone before they could be read.
func (f *Follower) Logs(ctx context.Context, q LogQuery, deliver Deliver, trouble func(error)) error {
	q.Period = table.Period{}
	defer func() {
		if f.unfinished != nil {
			f.unfinished.spilled.clear()
		}
	}()
	for failing := false; ; {
		found, err := f.poll(ctx, q, deliver)
		var final finalError
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, &final):
			return final.error
		case err != nil || failing:
			trouble(err)
		}
		failing = err != nil && !errors.Is(err, records.ErrIncomplete)
		if found && !failing {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		}
	}
}

// finalError is one that no later poll can mend.
type finalError struct{ error }

func (f *Follower) poll(ctx context.Context, q LogQuery, deliver Deliver) (found bool, _ error) {
	if f.unfinished == nil {
		appended, err := f.Next(ctx)
		if appended == nil {
			return false, err
		}
		// These files are read once, so they are kept out of the cache.
		s, err := newLogSearch(records.Of(appended), q)
		if err != nil {
			return false, finalError{err}
		}
		f.unfinished = s.inOrder(func(logs []Log) error {
			if err := deliver(logs); err != nil {
				return finalError{err}
			}
			return nil
		})
	}
	err := f.unfinished.run(ctx)
	if table.IsOutdated(err) {
		f.unfinished.passFile()
		return true, fmt.Errorf("%w: a file was deleted or rewritten before it was read: %w", records.ErrIncomplete,
			err)
	}
	if err == nil {
		f.unfinished = nil
	}
	return true, err
}

// Next returns a snapshot of only the next appended files, or nil. It is for a caller that does not use Logs.
func (f *Follower) Next(ctx context.Context) (*table.Snapshot, error) {
	for _, tail := range f.tails {
		appended, err := tail.Next(ctx)
		if errors.Is(err, table.ErrMissed) {
			return nil, fmt.Errorf("%w: %w", records.ErrIncomplete, err)
		}
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", f.source.Name, err)
		}
		if appended != nil {
			f.tails = []table.Tail{tail}
			return appended, nil
		}
	}
	return nil, nil
}
