// Package waterfall finds one trace in a lake and draws it, with its logs.
package waterfall

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/prune"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Item is a span, or a log.
type Item struct {
	IsSpan         bool
	Start, End     time.Time
	SpanID, Parent string
	Service        string
	Text           string // a span's name, or a log's body
	Status         string // a span's status, or a log's severity
	Message        string
	Depth          int // set by Arrange
}

// Find reads the trace from every table with trace ids. It reads only the row groups
// whose Bloom filter, or else whose column of ids, has it.
func Find(ctx context.Context, root store.Store, id string, period table.Period) ([]Item, error) {
	refs, err := table.List(ctx, root)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, ref := range refs {
		t, err := table.Open(ctx, root, ref, table.View{})
		if errors.Is(err, table.ErrEmpty) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found, err := findIn(ctx, t, id, period)
		if err != nil {
			return nil, err
		}
		// A record may be in several tables: a filtered one, or the archive.
		earlier := map[Item]bool{}
		for _, item := range items {
			earlier[item] = true
		}
		items = append(items, slices.DeleteFunc(found, func(item Item) bool { return earlier[item] })...)
	}
	return items, nil
}

// columns names, for each part of an item, the columns that may give it. The first with a value does.
type columns struct{ mark, start, end, span, parent, service, text, status, message []string }

func findIn(ctx context.Context, t *table.Snapshot, id string, period table.Period) (items []Item, _ error) {
	var wanted []string
	having := func(roles ...role.Role) []string {
		names := role.Columns(t.Schema, roles...)
		wanted = append(wanted, names...)
		return names
	}
	traces := having(role.TraceID)
	c := columns{
		mark: having(role.SpanMark), start: having(role.SpanStart, role.RecordTime, role.OtherTime, role.EventTime),
		end: having(role.SpanEnd), span: having(role.SpanID), parent: having(role.ParentSpanID),
		service: having(role.Service), text: having(role.SpanName, role.Body),
		status: having(role.Status), message: having(role.StatusMessage),
	}
	if len(traces) == 0 || len(c.start) == 0 || len(c.text) == 0 {
		return nil, nil
	}
	// The period only narrows the search. The part of a trace that lies outside it is shown too.
	scan := table.Scan{
		Files: t.Within(period), Columns: table.Only(t.Schema, wanted...),
		Where: prune.Compare(traces[0], prune.Equal, id),
	}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		ids := vector.Named(batch, traces[0])
		for _, row := range live {
			if vector.Text(ids, int(row)) == id {
				items = append(items, c.read(batch, int(row)))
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
	return Item{
		IsSpan: text(c.mark) != "", Start: moment(c.start), End: moment(c.end),
		SpanID: text(c.span), Parent: text(c.parent), Service: text(c.service),
		Text: text(c.text), Status: text(c.status), Message: text(c.message),
	}
}
