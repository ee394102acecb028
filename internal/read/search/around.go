package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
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

// MostAround bounds the number of matches times the number of logs on each side, and so the memory.
const MostAround = 100_000

// reaches say how far from a match its neighbours are looked for, until there are enough.
var reaches = []time.Duration{time.Minute, time.Hour, 24 * time.Hour}

// Around returns some matches with so many logs of their resource before and after each, in the order of their times.
// The matches are in order, and from Logs on the same table. Longest is that of their query.
//
// It learns the matches' resources from their own rows, then finds the places of their neighbours, looking further
// only where it has too few, and at last reads the logs at those places.
func Around(ctx context.Context, t records.Table, matches []Log, count, longest int) ([]Passage, error) {
	a := &around{Table: t, count: count, times: t.Times(), resources: t.Resources(request.Logs)}
	if err := a.findResources(ctx, matches); err != nil {
		return nil, err
	}
	for _, reach := range reaches {
		if err := a.fillGaps(ctx, reach); err != nil {
			return nil, err
		}
	}
	logs, err := a.readNeighbours(ctx, newLogReader(t, longest))
	if err != nil {
		return nil, err
	}
	var passages []Passage
	for _, line := range a.timelines {
		passages = append(passages, line.passages(logs)...)
	}
	slices.SortFunc(passages, func(a, b Passage) int { return a[0].Compare(b[0].Place) })
	return passages, nil
}

type around struct {
	records.Table
	count     int
	times     records.Field[time.Time]
	resources records.Field[uint64]
	timelines map[uint64]*timeline // by resource
}

// timeline has the matches of one resource, and a gap before each of them and after the last.
type timeline struct {
	matches []Log
	gaps    []gap
}

func (a *around) findResources(ctx context.Context, matches []Log) error {
	places, resources := make([]records.Place, len(matches)), make([]uint64, len(matches))
	for i, match := range matches {
		places[i] = match.Place
	}
	err := records.EachAt(ctx, a.Table, places, a.resources, func(i int, resource uint64) error {
		resources[i] = resource
		return nil
	})
	a.timelines = map[uint64]*timeline{}
	for i, resource := range resources {
		line := cmp.Or(a.timelines[resource], &timeline{gaps: []gap{{}}})
		a.timelines[resource], line.matches = line, append(line.matches, matches[i])
		line.gaps[len(line.gaps)-1].to = &matches[i].Time
		line.gaps = append(line.gaps, gap{from: &matches[i].Time})
	}
	return err
}

// fillGaps fills anew those that have too few logs.
func (a *around) fillGaps(ctx context.Context, reach time.Duration) error {
	var periods []table.Period
	services := map[string]bool{}
	for _, line := range a.timelines {
		for i := range line.gaps {
			if g := &line.gaps[i]; !g.isFull(a.count) {
				*g = gap{from: g.from, to: g.to, reach: reach}
				periods, services[line.matches[0].Service] = append(periods, g.periods()...), true
			}
		}
	}
	if len(periods) == 0 {
		return nil
	}
	during, among := a.DuringAny(periods)
	scan := scanner.Scan{
		Columns: a.Only(a.times.Columns, a.resources.Columns, []string{table.RowID.Name}), Period: during,
		Where: expr.And(a.IsOf(request.Logs), a.IsFrom(slices.Sorted(maps.Keys(services))...), among),
	}
	visit := func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		timeOf, resourceOf := a.times.Over(batch), a.resources.Over(batch)
		for _, row := range live {
			line, at := a.timelines[resourceOf(int(row))], start.Of(row, timeOf(int(row)))
			if line == nil {
				continue
			}
			next, isMatch := slices.BinarySearchFunc(line.matches, at, Log.Compare)
			if g := &line.gaps[next]; !isMatch && g.reach == reach {
				g.add(at, a.count)
			}
		}
		return nil
	}
	return a.OldestFirst(ctx, scan, func() time.Time { return time.Time{} }, visit)
}

func (a *around) readNeighbours(ctx context.Context, reader *logReader) (map[records.Place]*Log, error) {
	var places []records.Place
	for _, line := range a.timelines {
		for _, g := range line.gaps {
			places = append(append(places, g.first...), g.rest()...)
		}
	}
	field := records.Field[*Log]{Columns: reader.columns(), Over: func(batch arrow.RecordBatch) func(int) *Log {
		read := reader.over(batch)
		return func(row int) *Log { return read(row, records.Place{}) }
	}}
	logs := map[records.Place]*Log{}
	return logs, records.EachAt(ctx, a.Table, places, field, func(i int, log *Log) error {
		log.Place, logs[places[i]] = places[i], log
		return a.Hold(log.size())
	})
}

// passages begins a new one wherever some logs are left out.
func (l *timeline) passages(logs map[records.Place]*Log) (all []Passage) {
	var passage Passage
	add := func(places []records.Place) {
		for _, at := range places {
			passage = append(passage, PassageLog{Log: *logs[at]})
		}
	}
	add(l.gaps[0].rest())
	for i, match := range l.matches {
		passage = append(passage, PassageLog{match, true})
		after := l.gaps[i+1]
		if add(after.first); !after.isKeptWhole() {
			all, passage = append(all, passage), nil
		}
		add(after.rest())
	}
	return all
}
