package loki

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// lines keeps the newest of the entries that it is given, or the oldest.
type lines struct {
	query     *api.Query
	limit     int
	isForward bool

	kept []line
	// cut is the time of the last line that was kept when there were last enough.
	cut time.Time
	// longest, unless it is zero, is the most bytes that are kept of a line or of a label's value.
	longest int
}

// find returns the lines in the order of the direction.
func (l *lines) find(ctx context.Context, logs *logql.Logs, period table.Period) ([]line, error) {
	r, times := newReader(l.query, logs, period), l.query.Table.Times()
	scan := scanner.Scan{
		Columns: l.query.Table.Only(times.Columns, entryColumns()),
		Period:  r.scanPeriod(), Where: conditionOf(ctx, l.query.Table, logs), Borrows: true,
	}
	err := l.query.CheckReadable(scan.Period)
	if err != nil {
		return nil, err
	}
	visit := func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		r.use(batch, true)
		return l.addRows(ctx, r, live, start, times.Over(batch))
	}
	if l.isForward {
		err = l.query.Table.OldestFirst(ctx, scan, l.trim, visit)
	} else {
		err = l.query.Table.NewestFirst(ctx, scan, l.trim, visit)
	}
	slices.SortFunc(l.kept, l.compare)
	return l.kept[:min(len(l.kept), l.limit)], cmp.Or(err, ctx.Err())
}

// addRows takes the rows that are likelier to be kept first, so that it can pass most of the others over by their time.
func (l *lines) addRows(
	ctx context.Context, r *reader, live []int32, start records.Place, timeOf func(int) time.Time,
) error {
	if !l.isForward {
		slices.Reverse(live)
	}
	for _, row := range live {
		at := start.Of(row, timeOf(int(row)))
		if !r.isDuring(at.Time) || l.isBeyond(at.Time) {
			continue
		}
		entry, err := r.entryAt(ctx, int(row))
		if entry != nil {
			err = l.add(at, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) compare(a, b line) int {
	if l.isForward {
		return a.Compare(b.Place)
	}
	return b.Compare(a.Place)
}

func (l *lines) isBeyond(t time.Time) bool {
	return !l.cut.IsZero() && (l.isForward && t.After(l.cut) || !l.isForward && t.Before(l.cut))
}

func (l *lines) add(at records.Place, e *logql.Entry) error {
	added := lineOf(at, e)
	if l.longest > 0 {
		added.shorten(l.longest)
	}
	l.kept = append(l.kept, added)
	err := l.query.Hold(added.size())
	if err != nil || len(l.kept) > l.limit+l.limit/2 {
		l.trim()
	}
	if err != nil {
		return l.makeRoom()
	}
	return nil
}

// shortestCut is the least that is kept of a line. If such lines do not fit, no outlier is to blame.
const shortestCut = 4 << 10

// makeRoom shortens the longest lines until all fit into the query's memory.
func (l *lines) makeRoom() error {
	for {
		err := l.query.Hold(0)
		if err == nil {
			return nil
		}
		longest := 0
		for i := range l.kept {
			longest = max(longest, l.kept[i].longestText())
		}
		if l.longest = longest / 2; l.longest < shortestCut {
			return err
		}
		for i := range l.kept {
			before := l.kept[i].size()
			l.kept[i].shorten(l.longest)
			l.query.Release(before - l.kept[i].size())
		}
	}
}

// trim drops the lines that are too many. It returns the time beyond which none is wanted, or zero.
func (l *lines) trim() time.Time {
	if len(l.kept) < l.limit || len(l.kept) == l.limit && !l.cut.IsZero() {
		return l.cut
	}
	slices.SortFunc(l.kept, l.compare)
	for _, dropped := range l.kept[l.limit:] {
		l.query.Release(dropped.size())
	}
	l.kept = slices.Delete(l.kept, l.limit, len(l.kept))
	l.cut = l.kept[l.limit-1].Time
	return l.cut
}
