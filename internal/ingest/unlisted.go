package ingest

import (
	"errors"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// The first two releases kept no roster, and stored a table's settings nowhere else, so their entries are unlisted.
// So are those whose roster could not be saved, or was deleted. Unlisted entries go to the present tables.
// A record that none of them takes may have been meant for one that has since been removed or narrowed.
// The tables' positions cannot rule that out, since a table leaves no trace until it commits.
// So the record is set aside. A clean stop with everything committed leaves no entries, and so nothing in doubt.
// review.go deals with a table that takes a record now, but has passed its entry.

// NoTable names the feed that sets those records aside, and their folder. A table's name cannot have a dot.
const NoTable = "no.table"

var errNoTable = errors.New("an earlier release accepted these records, and no table takes them now; " +
	"if the upgrade removed or narrowed their table, load those that it lacks with `lakehouse import`, " +
	"and otherwise delete the file")

// mayLackTable reports whether an entry may have records that are owed to a table, and that none takes.
func (e *Engine) mayLackTable(found entry) bool {
	takesAll := func(l *rows.Layout) bool { return l.TakesAll(found.head.Signal) }
	return !found.head.Listed && !slices.ContainsFunc(e.layoutsFor(found), takesAll)
}

// layoutsFor returns the layouts of the present tables that take an entry's signal and stream.
func (e *Engine) layoutsFor(found entry) (layouts []*rows.Layout) {
	for _, t := range e.options.Tables {
		if t.Takes(found.head.Signal, found.head.Stream) {
			layouts = append(layouts, t.Layout)
		}
	}
	return layouts
}

// withoutTable returns the part of an entry that no table takes.
func (e *Engine) withoutTable(found entry) entry {
	layouts := e.layoutsFor(found)
	if len(layouts) == 0 {
		return found
	}
	return found.part(func(whole *request.Request) *request.Request {
		row := rows.Row{Report: func(rows.Problem) {}} // The tables report their own.
		return whole.Filter(func(record *request.Record) bool {
			row.Record = *record
			return !slices.ContainsFunc(layouts, func(l *rows.Layout) bool { return l.TakesRow(&row) })
		})
	})
}
