// Package waterfall finds one trace in a lake and draws it, with its logs.
package waterfall

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Query says which trace to find.
type Query struct {
	// ID is as search.ParseTraceID returns it.
	ID string
	// Period only picks the files. The part of the trace that lies outside it in those is found too.
	Period         table.Period
	WithAttributes bool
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
			found[i], err = q.findIn(ctx, tables[i])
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
	during := search.Widened(periodOf(all), logsMargin)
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
	slices.SortFunc(times, time.Time.Compare)
	return table.Period{Since: times[0], Until: times[len(times)-1]}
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

// columns names, for each part of an item, the columns that may give it. The first with a value does.
type columns struct{ mark, start, end, span, parent, service, text, status, message []string }

// eventColumns has the name under which each schema keeps a span's events. No role is stored for them.
var eventColumns = []string{"otel_events", "events"}

// findIn returns the records that have the trace's id as their own.
func (q Query) findIn(ctx context.Context, t *table.Snapshot) ([]Item, error) {
	ids := role.Columns(t.Schema, role.TraceID)
	if len(ids) == 0 {
		return nil, nil
	}
	scan := scanner.Scan{Files: t.Within(q.Period), Where: expr.Compare(ids[0], expr.Equal, q.ID)}
	return q.read(ctx, t, scan, search.Test{Reads: ids, Over: func(batch arrow.RecordBatch) func(int) bool {
		column := vector.Named(batch, ids[0])
		return func(row int) bool { return vector.Text(column, row) == q.ID }
	}})
}

// findToldIn returns the logs of a period that have the id only in an attribute. The table may be nil.
func (q Query) findToldIn(ctx context.Context, t *table.Snapshot, during table.Period) ([]Item, error) {
	if t == nil || !role.Has(t.Schema, role.Body) {
		return nil, nil
	}
	told, where := search.ToldOfTraces(t.Schema, q.ID)
	return q.read(ctx, t, scanner.Scan{Files: t.Within(during), Period: during, Where: where}, told)
}

// read returns those of a scan's rows that pass a test. It picks the scan's columns.
func (q Query) read(ctx context.Context, t *table.Snapshot, scan scanner.Scan, test search.Test) ([]Item, error) {
	var items []Item
	var wanted, attributes []string
	having := func(roles ...role.Role) []string {
		names := role.Columns(t.Schema, roles...)
		wanted = append(wanted, names...)
		return names
	}
	c := columns{
		mark: having(role.SpanMark), start: having(role.SpanStart, role.RecordTime, role.OtherTime, role.EventTime),
		end: having(role.SpanEnd), span: having(role.SpanID), parent: having(role.ParentSpanID),
		service: having(role.Service), text: having(role.SpanName, role.Body),
		status: having(role.Status), message: having(role.StatusMessage),
	}
	if len(c.start) == 0 || len(c.text) == 0 {
		return nil, nil
	}
	if q.WithAttributes {
		attributes = search.AttributeColumns(t.Schema)
	}
	scan.Columns = table.Only(t.Schema, slices.Concat(wanted, test.Reads, eventColumns, attributes)...)
	scan.Cache = q.Cache
	var reader search.AttributeReader
	err := scanner.EachBatch(ctx, t, scan, func(batch arrow.RecordBatch, live []int32) error {
		isWanted, attributesOf := test.Over(batch), reader.Over(batch, attributes)
		for _, row := range live {
			if isWanted(int(row)) {
				item := c.read(batch, int(row))
				item.Attributes = attributesOf(int(row))
				items = append(items, item)
			}
		}
		return nil
	})
	return items, err
}

func (c columns) read(batch arrow.RecordBatch, row int) Item {
	text := func(names []string) string {
		for _, name := range names {
			if value := vector.Text(vector.Named(batch, name), row); value != "" {
				return strings.Clone(value)
			}
		}
		return ""
	}
	moment := func(names []string) time.Time {
		for _, name := range names {
			switch value := vector.Value(vector.Named(batch, name), row).(type) {
			case int64:
				return time.Unix(0, value).UTC().Truncate(time.Microsecond)
			case time.Time:
				return value.UTC()
			}
		}
		return time.Time{}
	}
	item := Item{
		IsSpan: text(c.mark) != "", Start: moment(c.start), End: moment(c.end),
		SpanID: text(c.span), Parent: text(c.parent), Service: text(c.service),
		Text: text(c.text), Status: text(c.status), Message: text(c.message),
	}
	for _, name := range eventColumns {
		item.Events = append(item.Events, eventsAt(vector.Named(batch, name), row)...)
	}
	return item
}
