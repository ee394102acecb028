// Package waterfall finds one trace in a lake and draws it, with its logs.
package waterfall

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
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

// Each part of an item is the first of these columns that has a value.
var (
	startColumns   = []string{"otel_start_time_unix_nano", "otel_time_unix_nano", "otel_timestamp", "timestamp", "start_time", "ts"}
	endColumns     = []string{"otel_end_time_unix_nano", "end_timestamp", "end_time"}
	spanColumns    = []string{"otel_span_id", "span_id", "spanid", "spanId"}
	parentColumns  = []string{"otel_parent_span_id", "parent_span_id", "parent_tid"}
	serviceColumns = []string{"otel_service_name", "service", "service.name"}
	textColumns    = []string{"otel_span_name", "otel_body", "name", "Name", "body"}
	statusColumns  = []string{"otel_status_code", "otel_severity_text", "status_code", "severity_text", "severityText"}
	messageColumns = []string{"otel_status_message", "status_message"}
	spanMarks      = []string{"otel_span_kind", "kind", "context"}

	allColumns = slices.Concat(lake.TraceColumns, startColumns, endColumns, spanColumns, parentColumns,
		serviceColumns, textColumns, statusColumns, messageColumns, spanMarks)
)

// Find reads the trace from every table with trace ids. It reads only the row groups
// whose Bloom filter, or else whose column of ids, has it.
func Find(ctx context.Context, root store.Store, id string, period lake.Period) ([]Item, error) {
	refs, err := lake.List(ctx, root)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, ref := range refs {
		t, err := lake.Open(ctx, root, ref, time.Time{})
		if errors.Is(err, lake.ErrEmpty) {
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

func findIn(ctx context.Context, t *lake.Table, id string, period lake.Period) (items []Item, _ error) {
	at := slices.IndexFunc(lake.TraceColumns, t.Schema.HasField)
	columns := lake.Only(t.Schema, allColumns...)
	if at < 0 || !slices.ContainsFunc(startColumns, columns.HasField) || !slices.ContainsFunc(textColumns, columns.HasField) {
		return nil, nil
	}
	match := &datafile.Match{Column: lake.TraceColumns[at], Value: id}
	var mu sync.Mutex
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(8)
	for _, f := range t.Within(period) {
		reading.Go(func() error {
			return t.Scan(ctx, f, columns, match, func(batch arrow.RecordBatch, live []int32) error {
				mu.Lock()
				defer mu.Unlock()
				ids := vector.Named(batch, match.Column)
				for _, row := range live {
					if vector.Text(ids, int(row)) == id {
						items = append(items, readItem(batch, int(row)))
					}
				}
				return nil
			})
		})
	}
	err := reading.Wait()
	return items, err
}

func readItem(batch arrow.RecordBatch, row int) Item {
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
		IsSpan: text(spanMarks) != "", Start: moment(startColumns), End: moment(endColumns), SpanID: text(spanColumns), Parent: text(parentColumns),
		Service: text(serviceColumns), Text: text(textColumns), Status: text(statusColumns), Message: text(messageColumns),
	}
}
