package search

import (
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// gap has the logs of a resource that lie between two of its matches, and within some reach of either.
type gap struct {
	// from and to are the times of the matches. One is nil before the first match, and after the last.
	from, to *time.Time
	reach    time.Duration
	// first and last are the places that are nearest to each match, in order. They may overlap.
	first, last []records.Place
	// size counts those that are not kept too.
	size int
}

// periods cover what is within reach. A scan's times are whole microseconds.
func (g *gap) periods() (all []table.Period) {
	add := func(since, until time.Time) {
		all = append(all, records.Widened(records.Spanning(since, until), time.Microsecond))
	}
	if g.from != nil {
		add(*g.from, g.from.Add(g.reach))
	}
	if g.to != nil {
		add(g.to.Add(-g.reach), *g.to)
	}
	return all
}

// isShort reports whether all of it is within reach of both matches.
func (g *gap) isShort() bool { return g.from != nil && g.to != nil && g.to.Sub(*g.from) <= g.reach }

// add keeps so many at each end.
func (g *gap) add(at records.Place, count int) {
	follows := g.from != nil && at.Time.Sub(*g.from) <= g.reach
	precedes := g.to != nil && g.to.Sub(at.Time) <= g.reach
	if follows || precedes {
		g.size++
	}
	if i, _ := slices.BinarySearchFunc(g.first, at, records.Place.Compare); follows && i < count {
		g.first = slices.Insert(g.first[:min(len(g.first), count-1)], i, at)
	}
	if i, _ := slices.BinarySearchFunc(g.last, at, records.Place.Compare); precedes && (i > 0 || len(g.last) < count) {
		g.last = slices.Insert(g.last, i, at)
		g.last = g.last[max(len(g.last)-count, 0):]
	}
}

// isFull reports whether a longer reach would change nothing.
func (g *gap) isFull(count int) bool {
	switch {
	case g.reach == 0:
		return false
	case g.from == nil || g.to == nil:
		return g.size >= count
	}
	return g.isShort() || len(g.first) == count && len(g.last) == count && g.size > 2*count
}

// rest returns those of last that are not among first.
func (g *gap) rest() []records.Place {
	if len(g.first) == 0 {
		return g.last
	}
	i, isShared := slices.BinarySearchFunc(g.last, g.first[len(g.first)-1], records.Place.Compare)
	if isShared {
		i++
	}
	return g.last[i:]
}

// isKeptWhole reports whether it joins two matches, with no log left out.
func (g *gap) isKeptWhole() bool {
	return g.from != nil && g.to != nil && g.to.Sub(*g.from) <= 2*g.reach && g.size == len(g.first)+len(g.rest())
}
