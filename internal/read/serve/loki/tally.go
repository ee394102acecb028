package loki

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// tally counts the logs that a query keeps, by some of their labels. It makes an entry of only one row among those
// that agree in the cells from which these labels come, and reads no other column.
type tally struct {
	*reader
	// by names the labels that tell logs apart, besides those that the query reads.
	by []string
	// byStream adds all of the stream's labels, and byAll every label and the line.
	byStream, byAll bool
	// ofStreams says that only the stream's labels count, and not the metadata that has one of their names.
	ofStreams bool
	// withBytes also adds up the lengths of the lines.
	withBytes bool
	result
	// topic tells it from the tallies that would find something else in a file.
	topic string

	names   []string // of all the labels that matter
	classes vector.Classes
}

// result takes the logs that a tally has found.
type result interface {
	// isOneMoment reports whether the times from first to last all count the same.
	isOneMoment(first, last time.Time) bool
	counterOf(*logql.Entry) count
	// share returns one that adds to the same result, for another goroutine.
	share() result
}

// counters returns the function that counts the logs which are like an entry.
type counters func(*logql.Entry) count

// count takes some logs of one time.
type count func(at time.Time, logs amount) error

func countNothing(time.Time, amount) error { return nil }

type amount struct{ logs, bytes int64 }

func (a *amount) add(more amount) { a.logs, a.bytes = a.logs+more.logs, a.bytes+more.bytes }

// reading is what a tally must read of a file, going by its statistics and its index.
type reading struct{ times, attributes bool }

// run counts the logs of the reader's period.
func (t *tally) run(ctx context.Context) error {
	t.findNames()
	parts, err := t.parts()
	if err == nil {
		parts, err = t.countRemembered(parts)
	}
	if err != nil {
		return err
	}
	hasLabels, err := t.withLabelsInAttributes(ctx, parts)
	if err != nil {
		return err
	}
	alike := map[reading][]records.Part{}
	for _, p := range parts {
		needs := reading{
			times:      !t.countsTheSame(p.First, p.Last),
			attributes: hasLabels[p.Key] || t.query.Table.MayMatch(p.File, isUnnamed()),
		}
		alike[needs] = append(alike[needs], p)
	}
	for needs, some := range alike {
		if err := t.read(ctx, needs, some); err != nil {
			return err
		}
	}
	return nil
}

// countsTheSame reports whether all the rows between two times count, and count the same.
func (t *tally) countsTheSame(first, last time.Time) bool {
	return t.isDuring(first) && t.isDuring(last) && t.isOneMoment(first, last)
}

func (t *tally) findNames() {
	read, parsesLine := t.logs.Reads()
	t.byAll = t.byAll || parsesLine
	for _, name := range slices.Concat(t.by, read) {
		t.names = append(t.names, name)
		for strings.HasSuffix(name, logql.TakenSuffix) {
			name = strings.TrimSuffix(name, logql.TakenSuffix)
			t.names = append(t.names, name)
		}
	}
	if slices.Contains(t.names, levelLabel) {
		t.names = append(t.names, levelSources...)
	}
}

// withLabelsInAttributes returns the keys of the files in which an attribute may give a label that matters.
// The service's label has a column of its own. It counts only where it may be taken, and so gives another label.
func (t *tally) withLabelsInAttributes(ctx context.Context, parts []records.Part) (_ map[string]bool, err error) {
	var mentions []expr.Expr
	for _, name := range t.names {
		if name != serviceLabel || slices.Contains(t.names, name+logql.TakenSuffix) {
			mentions = append(mentions, expr.MentionsKey(attributesColumn, name))
		}
	}
	files, _ := records.FilesOf(parts)
	if !t.byAll && !t.byStream {
		scan := scanner.Scan{Files: files, Where: expr.Or(mentions...), Cache: t.query.Table.Cache}
		files, err = scanner.Candidates(ctx, t.query.Table.Snapshot, scan)
	}
	keys := map[string]bool{}
	for _, f := range files {
		keys[f.Key] = true
	}
	return keys, err
}

func (t *tally) columns(needs reading) (names []string) {
	if t.byAll {
		return entryColumns()
	}
	if needs.attributes {
		names = slices.Clone(restore.LevelColumns)
	}
	for _, name := range t.names {
		names = append(names, fieldColumn(name))
	}
	if t.withBytes {
		names = append(names, bodyColumn)
	}
	return append(names, serviceColumn)
}

func (t *tally) condition(needs reading) expr.Expr {
	wanted := conditionOf(t.query.Table, t.logs)
	if needs.attributes {
		return wanted
	}
	// The selector is then tried once for each service. The line filters still hold, since they are all in the sieve.
	return expr.And(t.query.Table.IsOf(request.Logs), expr.Sieved(wanted))
}

// read counts some parts, on every core.
func (t *tally) read(ctx context.Context, needs reading, parts []records.Part) error {
	from, wanted := t.query.Table, t.condition(needs)
	_, rest := expr.Split(wanted)
	columns := slices.Concat(t.columns(needs), expr.Columns(rest))
	if needs.times {
		columns = append(columns, from.Times().Columns...)
	}
	files, byKey := records.FilesOf(parts)
	scan := scanner.Scan{
		Files: files, Columns: from.Only(columns), Where: expr.Sieved(expr.And(from.During(t.scanPeriod()), wanted)),
		Borrows: true,
	}
	return from.OnEachCore(ctx, scan, func() records.FileReader {
		own := *t
		own.reader, own.result, own.classes = newReader(t.query, t.logs, t.period), t.share(), vector.Classes{}
		_, ownRest := expr.Split(t.condition(needs))
		return func(f table.File, read scanner.ReadRows) error {
			return own.readFile(ctx, needs, ownRest, parts[byKey[f.Key]], read)
		}
	})
}

// readFile counts those rows of a part that meet the rest of the condition.
func (t *tally) readFile(
	ctx context.Context, needs reading, rest expr.Expr, part records.Part, read scanner.ReadRows,
) error {
	counterOf, found := t.counterOf, (*fileTotals)(nil)
	if !needs.times && !t.byAll {
		found = &fileTotals{tally: t, places: map[string]int{}}
		counterOf = found.counterOf
	}
	err := read(func(batch arrow.RecordBatch, live []int32) error {
		live = expr.Select(rest, batch, live)
		t.use(batch, needs.attributes)
		if err := t.classify(batch, live); err != nil {
			return err
		}
		rows := batchCount{t, live, counterOf, make([]count, t.classes.Count)}
		if needs.times {
			return rows.countByTime(ctx, batch)
		}
		return rows.countAt(ctx, part.First, 0, len(live))
	})
	if err == nil && found != nil {
		err = found.finish(part)
	}
	return err
}
