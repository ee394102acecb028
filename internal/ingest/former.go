package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// A table whose signals, streams or condition have changed still takes the records that it would have taken when
// they were accepted. They get its present columns, since the change may be what lets it commit again.

// formerTable is a definition that a table had up to an entry.
type formerTable struct {
	Table
	until uint64
}

var errSignalDropped = errors.New("the table no longer takes this signal, as it did when the request was accepted")

// recall gives the feeds their former definitions, and adds a feed for each table that has left the settings,
// and one for NoTable. It comes before the journal is opened, so that they are offered its entries.
func (e *Engine) recall(listed roster) error {
	e.listedAfter = listed.After
	for _, was := range slices.Backward(listed.Tables) {
		at := slices.IndexFunc(e.feeds, func(f *feed) bool { return f.Name == was.Name })
		if at >= 0 && e.feeds[at].Definition == was.Definition && was.Until == 0 {
			continue
		}
		t, err := e.options.Recall(was.Definition)
		if err != nil {
			return fmt.Errorf("%s: table %s: %w", e.journalFolder().URL(rosterFile), was.Name, err)
		}
		until := cmp.Or(was.Until, math.MaxUint64)
		if at < 0 {
			e.feeds = append(e.feeds, newFeed(e, t, &removal{until: until}))
		} else {
			e.feeds[at].former = slices.Insert(e.feeds[at].former, 0, formerTable{t, until})
		}
	}
	e.feeds = append(e.feeds, newFeed(e, Table{Name: NoTable}, &removal{until: math.MaxUint64, cause: errNoTable}))
	return nil
}

// settleFormerTables comes after the journal is opened, and keeps the definitions of which it still has entries.
func (e *Engine) settleFormerTables() {
	for _, f := range e.feeds {
		for i := range f.former {
			f.former[i].until = min(f.former[i].until, f.state.offered)
		}
		isPast := func(t formerTable) bool { return e.oldestFound == 0 || t.until < e.oldestFound }
		f.former = slices.DeleteFunc(f.former, isPast)
	}
}

// formerly returns the former definition under which an entry was accepted for the table, or nil.
func (f *feed) formerly(e entry) *Table {
	at := slices.IndexFunc(f.former, func(t formerTable) bool { return e.number <= t.until })
	if at < 0 || !e.head.Listed || !f.former[at].Takes(e.head.Signal, e.head.Stream) {
		return nil
	}
	return &f.former[at].Table
}

// conditionFor returns what picks the table's records of an entry. It is nil if all are taken.
func (f *feed) conditionFor(e entry) func(*rows.Row) bool {
	now, then := f.Layout.Where, f.formerly(e)
	switch {
	case then == nil || now == nil:
		return now
	case then.Layout.Where == nil:
		return nil
	}
	return func(row *rows.Row) bool { return now(row) || then.Layout.Where(row) }
}

// unfitFor returns why the table has no columns for an entry of its own, or nil.
func (f *feed) unfitFor(e entry) error {
	if f.formerly(e) != nil && !f.Layout.Takes(e.head.Signal) {
		return errSignalDropped
	}
	return nil
}
