package search

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Passage is some logs of one resource that follow each other.
type Passage []PassageLog

// PassageLog is a match, or a log near one.
type PassageLog struct {
	Log
	IsMatch bool
}

const (
	// MostAround bounds the number of matches times the number of logs on each side, and so the memory.
	MostAround = 100_000
	// The logs around a match are looked for within nearReach at first, and at last within furthestReach.
	nearReach, reachGrowth = 10 * time.Second, 20
	furthestReach          = 24 * time.Hour
)

// Around returns some matches with so many logs of their resource before and after each, in the order of their times.
// The matches are in order, and from Logs on the same table. Longest is that of their query.
func Around(ctx context.Context, t records.Table, matches []Log, count, longest int) ([]Passage, error) {
	if len(matches) == 0 {
		return nil, nil
	}
	a := &around{Table: t, count: count, reader: newLogReader(t, longest), resources: t.Resources(request.Logs)}
	during := records.Spanning(matches[0].Time, matches[len(matches)-1].Time)
	if err := a.findResources(ctx, matches, records.Widened(during, time.Microsecond)); err != nil {
		return nil, err
	}
	for reach := nearReach; ; reach = min(reach*reachGrowth, furthestReach) {
		var open []*timeline
		for _, line := range a.timelines {
			if !line.isFull(count) {
				open = append(open, line)
			}
		}
		if len(open) == 0 {
			break
		}
		if err := a.fill(ctx, open, records.Widened(during, reach)); err != nil {
			return nil, err
		}
		if reach == furthestReach {
			break
		}
	}
	var passages []Passage
	for _, line := range a.timelines {
		passages = append(passages, line.passages(count)...)
	}
	slices.SortFunc(passages, func(a, b Passage) int { return a[0].Compare(b[0].Place) })
	return passages, nil
}

type around struct {
	records.Table
	count     int
	reader    *logReader
	resources records.Field[uint64]
	timelines map[uint64]*timeline // by resource
}

// timeline has the matches of one resource, and a gap before each of them and after the last.
type timeline struct {
	matches []Log
	gaps    []gap
}

// gap keeps the first and the last of the logs between two matches, each in order.
type gap struct {
	first, last []*Log
	size        int
}

// scan visits the logs of a period that are of the matches' services.
func (a *around) scan(ctx context.Context, matches []Log, period table.Period, visit records.PlacedVisit) error {
	var services []string
	for _, m := range matches {
		services = append(services, m.Service)
	}
	slices.Sort(services)
	services = slices.Compact(services)
	scan := scanner.Scan{
		Columns: a.Only(a.reader.columns(), a.resources.Columns), Period: period,
		Where: expr.And(a.IsOf(request.Logs), a.IsFrom(services...)),
	}
	return a.OldestFirst(ctx, scan, func() time.Time { return time.Time{} }, visit)
}

func (a *around) findResources(ctx context.Context, matches []Log, during table.Period) error {
	resources := make([]uint64, len(matches))
	err := a.scan(ctx, matches, during, func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		timeOf, resourceOf := a.reader.times.Over(batch), a.resources.Over(batch)
		for _, row := range live {
			if at, isMatch := slices.BinarySearchFunc(matches, start.Of(row, timeOf(int(row))), Log.Compare); isMatch {
				resources[at] = resourceOf(int(row))
			}
		}
		return nil
	})
	a.timelines = map[uint64]*timeline{}
	for i, resource := range resources {
		line := cmp.Or(a.timelines[resource], &timeline{})
		a.timelines[resource], line.matches = line, append(line.matches, matches[i])
	}
	return err
}

// fill gives some timelines their gaps anew.
func (a *around) fill(ctx context.Context, open []*timeline, period table.Period) error {
	var matches []Log
	isOpen := map[*timeline]bool{}
	for _, line := range open {
		line.gaps, isOpen[line] = make([]gap, len(line.matches)+1), true
		matches = append(matches, line.matches[0])
	}
	return a.scan(ctx, matches, period, func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		timeOf, resourceOf, read := a.reader.times.Over(batch), a.resources.Over(batch), a.reader.over(batch)
		for _, row := range live {
			line := a.timelines[resourceOf(int(row))]
			if !isOpen[line] {
				continue
			}
			at := start.Of(row, timeOf(int(row)))
			if next, isMatch := slices.BinarySearchFunc(line.matches, at, Log.Compare); !isMatch {
				log := sync.OnceValue(func() *Log { return read(int(row), at) })
				line.gaps[next].add(at, log, a.count)
			}
		}
		return nil
	})
}

func (g *gap) add(at records.Place, log func() *Log, count int) {
	g.size++
	if place, _ := slices.BinarySearchFunc(g.first, at, (*Log).Compare); place < count {
		g.first = slices.Insert(g.first, place, log())
		g.first = g.first[:min(len(g.first), count)]
	}
	if place, _ := slices.BinarySearchFunc(g.last, at, (*Log).Compare); place > 0 || len(g.last) < count {
		g.last = slices.Insert(g.last, place, log())
		g.last = g.last[max(len(g.last)-count, 0):]
	}
}

// isFull reports whether it has enough before its first match and after its last.
func (l *timeline) isFull(count int) bool {
	return l.gaps != nil && l.gaps[0].size >= count && l.gaps[len(l.matches)].size >= count
}

// passages begins a new one wherever some logs are left out.
func (l *timeline) passages(count int) (all []Passage) {
	var passage Passage
	add := func(logs []*Log) {
		for _, log := range logs {
			passage = append(passage, PassageLog{Log: *log})
		}
	}
	add(l.gaps[0].last)
	for i, match := range l.matches {
		passage = append(passage, PassageLog{match, true})
		after := l.gaps[i+1]
		add(after.first)
		switch {
		case i == len(l.matches)-1:
		case after.size > 2*count:
			all, passage = append(all, passage), nil
			add(after.last)
		default:
			add(after.last[len(after.last)-(after.size-len(after.first)):])
		}
	}
	return append(all, passage)
}
