package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// An entry that cannot be decoded or converted must not stop its table. It is written to
// the lake as it came, and the table goes on without it. Some of its rows may already be
// made, so the table first starts over from its last commit.
// removed.go and unlisted.go have the other causes.

// SetAsideFolder is where a lake keeps such entries.
const SetAsideFolder = table.StateFolder + "set-aside"

// ErrSetAside means that a table could not take the request, and kept it in a file.
var ErrSetAside = errors.New("the request could not be converted, and was set aside")

// panicError is a panic that was caught.
type panicError struct {
	value any
	stack string
}

func (e *panicError) Error() string { return fmt.Sprintf("a bug in Lakehouse: %v", e.value) }

// catchPanic runs work, and returns its panic as a *panicError.
func catchPanic(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{value, string(debug.Stack())}
		}
	}()
	return work()
}

// setAside writes an entry's payload to a file, with a note beside it. The same entry
// always gets the same name, so doing it again after a crash adds nothing.
func (w *worker) setAside(ctx context.Context, e entry, cause error) error {
	if w.Name == NoTable {
		if e = w.engine.withoutTable(e); e.head.Records == 0 { // Every record has a table after all.
			return nil
		}
	}
	head, to := e.head, w.engine.options.SetAside
	name := fmt.Sprintf("%s/%s-%s.%s", w.Name, head.Time.Format("20060102T150405Z"), head.ID, head.Signal)
	details := map[string]any{
		"cause": cause.Error(), "accepted": head.Time, "records": head.Records, "headers": head.Headers,
		"project": head.Stream.Project, "source": head.Stream.Source,
	}
	if caught, ok := errors.AsType[*panicError](cause); ok {
		details["stack"] = caught.stack
	}
	note, err := json.MarshalIndent(details, "", "  ")
	if err != nil {
		return err
	}
	err = w.retry(ctx, func() error {
		err := to.Put(ctx, name+".pb", store.Bytes(e.payload))
		return errors.Join(err, to.Put(ctx, name+".json", store.Bytes(note)))
	})
	if err == nil {
		w.health.setAside(&e, to.URL(name+".pb"), cause)
	}
	return err
}

// A feed that was given up may have a whole outage's entries to set aside, and the journal keeps all later ones until
// it is done. So it writes up to so many at once.
const mostSetAside, mostSetAsideBytes = 64, 8 << 20

// giveUpRound sets the journal's next entries aside, and then moves past them.
func (w *worker) giveUpRound(ctx context.Context) error {
	var last, offered uint64
	w.update(func(s *state) { last, offered = s.cursor, s.offered })
	var ours tally
	var lacked []entry
	for last < offered && len(lacked) < mostSetAside && ours.bytes < mostSetAsideBytes && ctx.Err() == nil {
		e, err := w.nextEntry(last)
		if err != nil {
			return err
		}
		if e == nil {
			last = offered
			break
		}
		last = e.number
		if !w.isFor(*e) {
			continue
		}
		ours.add(e.tally())
		var isNew bool
		w.update(func(s *state) { isNew = s.isNew(e.number, w.position) })
		if isNew {
			e.payload = bytes.Clone(e.payload)
			lacked = append(lacked, *e)
		}
	}
	err := sideBySide(ctx, fmt.Sprint(w.Name, " sets aside up to ", last), lacked,
		func(e entry) error { return w.setAside(ctx, e, w.givenUp) })
	if err == nil {
		w.update(func(s *state) {
			s.headway.step()
			s.pass(last)
			s.backlog.remove(ours)
		})
	}
	return err
}
