package loki

import (
	"cmp"
	"context"
	"math/rand/v2"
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
	// by is what the result needs of an entry, and byStream adds all of the stream's labels.
	by       logql.Needs
	byStream bool
	// ofStreams says that only the stream's labels count, and not the metadata that has one of their names.
	ofStreams bool
	// withBytes also adds up the lengths of the lines.
	withBytes bool
	// among, if set, picks the files to count.
	among func(table.File) bool
	// oneIn, if over one, has only a random one among so many rows counted.
	oneIn int
	result
	// topic tells it from the tallies that would find something else in a file. Without one, nothing is remembered.
	topic string

	needs   logql.Needs // of both the query and the result
	classes vector.Classes
}

// result takes the logs that a tally has found.
type result interface {
	// counts reports whether the logs of a time in the period count.
	counts(at time.Time) bool
	// isOneMoment reports whether the times from first to last all count the same.
	isOneMoment(first, last time.Time) bool
	counterOf(*logql.Entry) (count, error)
	// share returns one that adds to the same result, for another goroutine.
	share() result
}

// counters returns the function that counts the logs which are like an entry.
type counters func(*logql.Entry) (count, error)

// count takes some logs of one time.
type count func(at time.Time, logs amount) error

func countNothing(time.Time, amount) error { return nil }

type amount struct{ logs, bytes int64 }

func (a *amount) add(more amount) { a.logs, a.bytes = a.logs+more.logs, a.bytes+more.bytes }

// reading is what a tally must read of a file, going by its statistics and its index.
type reading struct{ times, attributes bool }

// run counts the logs of the reader's period.
func (t *tally) run(ctx context.Context) error {
	t.findNeeds()
	parts, err := t.parts()
	parts = slices.DeleteFunc(parts, func(p records.Part) bool {
		return t.among != nil && !t.among(p.File) || t.countsTheSame(p.First, p.Last) && !t.counts(p.First)
	})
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
	return ctx.Err()
}

// countsTheSame reports whether all the rows between two times are in the period, and count the same.
func (t *tally) countsTheSame(first, last time.Time) bool {
	return !t.needs.Time && t.isDuring(first) && t.isDuring(last) && t.isOneMoment(first, last)
}

// findNeeds also notes the labels from which the needed ones may come.
func (t *tally) findNeeds() {
	t.logs = t.logs.For(t.by, serviceLabel, levelLabel)
	t.needs = t.logs.Needs()
	t.needs.Add(t.by)
	names := t.needs.Labels
	for _, name := range t.needs.Labels {
		for strings.HasSuffix(name, logql.TakenSuffix) {
			name = strings.TrimSuffix(name, logql.TakenSuffix)
			names = append(names, name)
		}
	}
	if slices.Contains(names, levelLabel) {
		names = append(names, levelSources...)
	}
	slices.Sort(names)
	t.needs.Labels = slices.Compact(names)
}

// takesEachRow reports whether no two rows are alike.
func (t *tally) takesEachRow() bool { return t.needs.AllLabels || t.needs.Line || t.needs.Time }

// withLabelsInAttributes returns the keys of the files in which an attribute may give a label that matters.
// The service's label has a column of its own. It counts only where it may be taken, and so gives another label.
func (t *tally) withLabelsInAttributes(ctx context.Context, parts []records.Part) (_ map[string]bool, err error) {
	var mentions []expr.Expr
	for _, name := range t.needs.Labels {
		if name != serviceLabel || slices.Contains(t.needs.Labels, name+logql.TakenSuffix) {
			mentions = append(mentions, expr.MentionsKey(attributesColumn, name))
		}
	}
	files, _ := records.FilesOf(parts)
	if !t.needs.AllLabels && !t.byStream {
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
	if t.needs.AllLabels {
		return entryColumns()
	}
	if needs.attributes {
		names = slices.Clone(restore.LevelColumns)
	}
	for _, name := range t.needs.Labels {
		names = append(names, fieldColumn(name))
	}
	if t.withBytes || t.needs.Line {
		names = append(names, bodyColumn)
	}
	return append(names, serviceColumn)
}

func (t *tally) condition(ctx context.Context, needs reading) expr.Expr {
	wanted := conditionOf(ctx, t.query.Table, t.logs)
	if needs.attributes {
		return wanted
	}
	// The selector is then tried once for each service. The line filters still hold, since they are all in the sieve.
	return expr.And(t.query.Table.IsOf(request.Logs), expr.Sieved(wanted))
}

// read counts some parts, on every core.
func (t *tally) read(ctx context.Context, needs reading, parts []records.Part) error {
	from, wanted := t.query.Table, t.condition(ctx, needs)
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
		_, ownRest := expr.Split(t.condition(ctx, needs))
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
	if !needs.times && t.topic != "" {
		found = &fileTotals{tally: t, counters: map[string]count{}}
		counterOf = found.counterOf
	}
	random := rand.NewPCG(uint64(part.Size), uint64(part.First.UnixNano())) // A refresh gets the same sample.
	err := read(func(batch arrow.RecordBatch, live []int32) error {
		if t.oneIn > 1 {
			live = slices.DeleteFunc(live, func(int32) bool { return random.Uint64()%uint64(t.oneIn) != 0 })
		}
		live = expr.Select(rest, batch, live)
		t.use(batch, needs.attributes)
		if err := t.classify(batch, live); err != nil {
			return err
		}
		rows := batchCount{
			tally: t, live: live, counterOf: counterOf,
			byClass: make([]count, t.classes.Count), pending: make([]amount, t.classes.Count),
		}
		if needs.times {
			return rows.countByTime(ctx, batch)
		}
		return rows.countAt(ctx, part.First, 0, len(live))
	})
	if err = cmp.Or(err, ctx.Err()); err == nil && found != nil {
		found.remember(part)
	}
	return err
}
