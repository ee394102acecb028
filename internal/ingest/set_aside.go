package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"runtime/debug"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// An entry that cannot be decoded or converted must not stop its table. It is written to
// the lake as it came, and the table goes on without it. Some of its rows may already be
// made, so the table first starts over from its last commit.
// removed.go, unlisted.go and review.go have the other causes.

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
func (w *worker) setAside(ctx context.Context, subfolder string, e entry, cause error) error {
	if w.Name == NoTable {
		if e = w.engine.withoutTable(e); e.head.Records == 0 { // Every record has a table after all.
			return nil
		}
	}
	head, to := e.head, w.engine.options.SetAside
	name := fmt.Sprintf("%s/%s-%s.%s",
		path.Join(w.Name, subfolder), head.Time.Format("20060102T150405Z"), head.ID, head.Signal)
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

// There may be a whole outage's entries to set aside, and the journal keeps all later ones until that is done.
// So this many are written at once.
const mostSetAside = 64

// setAllAside is setAside for several entries.
func (w *worker) setAllAside(ctx context.Context, subfolder string, entries []entry, cause error) error {
	for some := range slices.Chunk(entries, mostSetAside) {
		err := sideBySide(ctx, fmt.Sprint(w.Name, " sets aside from ", some[0].number), some,
			func(e entry) error { return w.setAside(ctx, subfolder, e, cause) })
		if err != nil {
			return err
		}
	}
	return nil
}

// giveUpRound sets the journal's next entries aside, and then moves past them.
func (w *worker) giveUpRound(ctx context.Context) error {
	var offered uint64
	w.update(func(s *state) { offered = s.offered })
	return w.passRound(ctx, offered, roundLimit{entries: mostSetAside, bytes: 8 << 20}, func(ours []entry) error {
		w.update(func(s *state) {
			ours = slices.DeleteFunc(ours, func(e entry) bool { return !s.isNew(e.number, w.position) })
		})
		return w.setAllAside(ctx, "", ours, w.givenUp)
	})
}
