package ingest

import (
	"errors"
	"math"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// The first two releases kept no roster, and stored a table's settings nowhere else, so their entries are unlisted.
// A record of such an entry that no table takes may have been meant for one that the upgrade has removed or narrowed.
// The tables' positions cannot rule that out, since a table leaves no trace until it commits. So the record is set
// aside. A clean stop with everything committed leaves no entries, and so nothing in doubt.

// NoTable names the feed that sets those records aside, and their folder. A table's name cannot have a dot.
const NoTable = "no.table"

var errNoTable = errors.New("an earlier release accepted these records, and no table takes them now; " +
	"if the upgrade removed or narrowed their table, load those that it lacks with `lakehouse import`, " +
	"and otherwise delete the file")

// recallUnlisted comes before the journal is opened, and after the tables' feeds are recalled.
func (e *Engine) recallUnlisted(listed roster) {
	e.lastUnlisted = listed.LastUnlisted
	if listed.Version == 0 {
		e.lastUnlisted = math.MaxUint64
	}
	e.feeds = append(e.feeds, newFeed(e, Table{Name: NoTable}, &removal{until: math.MaxUint64, cause: errNoTable}))
}

// settleUnlisted comes after the journal is opened, and forgets the unlisted entries once they have left it.
func (e *Engine) settleUnlisted() {
	e.lastUnlisted = min(e.lastUnlisted, e.feeds[0].state.offered)
	if e.lastUnlisted < e.oldestFound {
		e.lastUnlisted = 0
	}
}

// mayLackTable reports whether an entry may have records that are owed to a table, and that none takes.
func (e *Engine) mayLackTable(found entry) bool {
	if found.number > e.lastUnlisted { // An earlier release may have written it all the same, after a rollback.
		return !slices.ContainsFunc(e.feeds, func(f *feed) bool { return f.Name != NoTable && f.isFor(found) })
	}
	return !slices.ContainsFunc(e.layoutsFor(found), func(l *rows.Layout) bool { return l.TakesAll(found.head.Signal) })
}

// layoutsFor returns the layouts of an entry's tables. Each is the oldest that is known for the entry,
// since a table that was widened later may have been past the entry by then.
func (e *Engine) layoutsFor(found entry) (layouts []*rows.Layout) {
	signal, stream := found.head.Signal, found.head.Stream
	for _, f := range e.feeds {
		if t := f.definitionAt(found.number); f.Name != NoTable && f.isFor(found) && t.Takes(signal, stream) {
			layouts = append(layouts, t.Layout)
		}
	}
	return layouts
}

// withoutTable returns the part of an entry that no table takes, which may have no records.
// It returns the whole entry if that cannot be taken apart.
func (e *Engine) withoutTable(found entry) entry {
	layouts, part := e.layoutsFor(found), found
	if len(layouts) == 0 {
		return found
	}
	err := catchPanic(func() error {
		whole, err := found.head.Request(found.payload)
		if err != nil {
			return err
		}
		row := rows.Row{Report: func(rows.Problem) {}} // The tables report their own.
		left := whole.Filter(func(record *request.Record) bool {
			row.Record = *record
			return !slices.ContainsFunc(layouts, func(l *rows.Layout) bool { return l.TakesRow(&row) })
		})
		part.head = new(*found.head)
		part.head.Records = left.Records()
		part.payload, err = left.Proto()
		return err
	})
	if err != nil {
		return found
	}
	return part
}
