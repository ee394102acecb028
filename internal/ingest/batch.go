package ingest

import (
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// batch is the entries that one commit covers, and those of their rows that are not written yet.
// Entries join it in order, but are converted in any order, each into one of several converters.
// The feed's lock guards it.
type batch struct {
	first, last uint64     // its entries
	upTo        uint64     // the table's position after its commit, once it is closed
	day         vector.Day // on which they were ingested
	opened      time.Time
	entries     int     // how many it has
	named       []named // those whose resends the table is to recognise

	unconverted tally // the entries whose conversion has not ended
	converted   tally // the others; it counts rows, not records sent

	// unfinished are the conversions that are left to the worker.
	unfinished []*conversion
	// A converter that has rows is in use, or has room, or is full and waits to be written.
	inUse, mostInUse int
	withRoom, full   []*rows.Converter
}

// all measures its entries, converted or not.
func (b *batch) all() tally {
	all := b.converted
	all.add(b.unconverted)
	return all
}

func (b *batch) isEmpty() bool { return b.all().records == 0 }

// borrow returns a converter with room, or nil if there is none and the caller is to bring an empty one.
// It returns false if the full ones must be written first.
func (b *batch) borrow() (converter *rows.Converter, ok bool) {
	if len(b.withRoom) > 0 {
		// Take the fullest, so that a table with little overlap still makes large row groups.
		converter = slices.MaxFunc(b.withRoom, func(a, b *rows.Converter) int { return a.Size() - b.Size() })
		b.withRoom = slices.DeleteFunc(b.withRoom, func(other *rows.Converter) bool { return other == converter })
	} else if len(b.full) > b.mostInUse { // So memory follows the cores that are used, not those that there are.
		return nil, false
	}
	b.inUse++
	b.mostInUse = max(b.mostInUse, b.inUse)
	return converter, true
}

func (b *batch) giveBack(converter *rows.Converter, isFull bool) {
	b.inUse--
	if isFull {
		b.full = append(b.full, converter)
	} else {
		b.withRoom = append(b.withRoom, converter)
	}
}
