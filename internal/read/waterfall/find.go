// Package waterfall finds one trace in a lake and draws it, with its logs.
package waterfall

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Query says which trace to find.
type Query struct {
	// ID is as records.ParseTraceID returns it.
	ID string
	// Period only picks the files. The part of the trace that lies outside it in those is found too.
	Period         table.Period
	WithAttributes bool
	// Also is a further condition for FindIn.
	Also expr.Expr
	// Cache may be nil.
	Cache *scanner.Cache
}

// tablesAtOnce bounds the memory, since each table's scan fetches ahead.
const tablesAtOnce = 6

// logsMargin is how long before and after a trace a log is looked for that has its id only in an attribute.
const logsMargin = time.Minute

// Find reads the trace from every table with trace ids, side by side. It reads only the row groups
// whose Bloom filter, or else whose column of ids, has it. Then it reads the logs of that time which have no id.
func Find(ctx context.Context, root store.Store, q Query) ([]Item, error) {
	refs, err := laketable.List(ctx, root)
	if err != nil {
		return nil, err
	}
	tables, found := make([]*table.Snapshot, len(refs)), make([][]Item, len(refs))
	err = sideBySide(ctx, len(refs), func(ctx context.Context, i int) (err error) {
		if tables[i], err = laketable.Open(ctx, root, refs[i], table.View{}); err == nil {
			found[i], err = q.FindIn(ctx, q.recordsOf(tables[i]))
		}
		if errors.Is(err, table.ErrEmpty) {
			return nil
		}
		return err
	})
	all := slices.Concat(found...)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	during := records.Widened(periodOf(all), logsMargin)
	err = sideBySide(ctx, len(refs), func(ctx context.Context, i int) error {
		told, err := q.findToldIn(ctx, tables[i], during)
		found[i] = append(found[i], told...)
		return err
	})
	return unite(found), err
}

func sideBySide(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	searches, ctx := errgroup.WithContext(ctx)
	searches.SetLimit(tablesAtOnce)
	for i := range count {
		searches.Go(func() error { return do(ctx, i) })
	}
	return searches.Wait()
}

func periodOf(items []Item) table.Period {
	var times []time.Time
	for _, item := range items {
		times = append(times, item.Start, cmp.Or(item.End, item.Start))
	}
	return records.Spanning(times...)
}

// identity is what the rows of one record have in common, whatever their schemas.
type identity struct {
	isSpan       bool
	start        time.Time
	spanID, text string
}

// unite gives a record once, though it may be in several tables: a filtered one, or the archive.
func unite(byTable [][]Item) (items []Item) {
	places := map[identity][]int{}
	for _, found := range byTable {
		met := map[identity]int{} // One table may have several records that look alike.
		for _, item := range found {
			id := identity{item.IsSpan, item.Start, item.SpanID, item.Text}
			if met[id] < len(places[id]) {
				items[places[id][met[id]]].fillFrom(item)
			} else {
				places[id], items = append(places[id], len(items)), append(items, item)
			}
			met[id]++
		}
	}
	return items
}

// fillFrom adds what another table tells of the same record.
func (item *Item) fillFrom(other Item) {
	item.End, item.Parent = cmp.Or(item.End, other.End), cmp.Or(item.Parent, other.Parent)
	item.Service = cmp.Or(item.Service, other.Service)
	item.Status, item.Message = cmp.Or(item.Status, other.Status), cmp.Or(item.Message, other.Message)
	if len(other.Events) > len(item.Events) {
		item.Events = other.Events
	}
	if len(other.Attributes) > len(item.Attributes) {
		item.Attributes = other.Attributes
	}
}

func (q Query) recordsOf(from *table.Snapshot) records.Table {
	t := records.Of(from)
	t.Cache = q.Cache
	return t
}

// FindIn returns the records of one table that have the trace's id as their own, in no order.
func (q Query) FindIn(ctx context.Context, t records.Table) ([]Item, error) {
	if t.Column.TraceID == "" {
		return nil, nil
	}
	where := expr.And(expr.In(t.Column.TraceID, q.ID), q.Also)
	return q.read(ctx, t, scanner.Scan{Files: t.Within(q.Period), Where: where})
}

// findToldIn returns the logs of a period that have the id only in an attribute. The table may be nil.
func (q Query) findToldIn(ctx context.Context, from *table.Snapshot, during table.Period) ([]Item, error) {
	if from == nil || !records.Of(from).HoldsLogs() {
		return nil, nil
	}
	t := q.recordsOf(from)
	where := expr.And(t.IsOf(request.Logs), t.TellsOf(q.ID))
	return q.read(ctx, t, scanner.Scan{Files: t.Within(during), Period: during, Where: where})
}

// read returns a scan's records. It picks the scan's columns.
func (q Query) read(ctx context.Context, t records.Table, scan scanner.Scan) (items []Item, _ error) {
	if !t.HoldsLogs() && !t.HoldsSpans() {
		return nil, nil
	}
	reader := newItemReader(t, q.WithAttributes)
	scan.Columns = t.Only(reader.columns())
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		itemAt := reader.over(batch)
		for _, row := range live {
			items = append(items, itemAt(int(row)))
			if err := t.Hold(items[len(items)-1].size()); err != nil {
				return err
			}
		}
		return nil
	})
	return items, err
}
