package waterfall

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestATraceIsFoundInEverySchemaAndOnceInAll(t *testing.T) {
	spans := sample.NewShop(1).Next(request.Traces, 200)
	id := spans.Traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID()
	var want []string
	var at request.Record
	at.Walk(spans, func() bool {
		if at.Span.TraceID() == id {
			want = append(want, fmt.Sprint(at.Span.SpanID(), at.Span.Name(), at.Span.StartTimestamp()/1000*1000))
		}
		return true
	})
	find := func(root store.Store) (found []string) {
		items, err := Find(t.Context(), root, Query{ID: id.String()})
		require.NoError(t, err)
		for _, item := range items {
			require.True(t, item.IsSpan)
			found = append(found, fmt.Sprint(item.SpanID+item.Text, pcommon.NewTimestampFromTime(item.Start)))
		}
		return found
	}
	for _, schema := range []string{"otel", "spotflow", "keboola"} {
		root := tabletest.Memory()
		readtest.Commit(t, root, table.Delta.Ref("traces"), schema, spans)
		require.ElementsMatch(t, want, find(root), schema)
		readtest.Commit(t, root, table.Hive.Ref("traces"), schema, spans)
		require.ElementsMatch(t, want, find(root), schema)
	}
}

func TestALogWithoutALevelsNameShowsThatOfItsNumber(t *testing.T) {
	logs, id := rowstest.Logs("declined"), pcommon.TraceID{1}
	log := logs.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	log.SetTraceID(id)
	log.SetSeverityNumber(plog.SeverityNumberError)
	root := tabletest.Memory()
	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", logs)
	items, err := Find(t.Context(), root, Query{ID: id.String()})
	require.NoError(t, err)
	require.Len(t, items, 1)
	require.Equal(t, "ERROR", items[0].Status)
}

func TestOrphansAndCyclesAreArrangedToo(t *testing.T) {
	span := func(id, parent string, start int64) Item {
		return Item{IsSpan: true, SpanID: id, Parent: parent, Text: id, Start: time.Unix(start, 0)}
	}
	var drawn []string
	for _, item := range Arrange([]Item{
		span("child", "root", 2), span("x", "y", 5), span("y", "x", 6), span("orphan", "lost", 4), span("root", "", 1),
		{SpanID: "child", Text: "log", Start: time.Unix(3, 0)},
	}) {
		drawn = append(drawn, strings.Repeat(".", item.Depth)+item.Text)
	}
	require.Equal(t, []string{"root", ".child", "..log", "orphan", "x", ".y"}, drawn)
}

func TestEventsAndAttributesAreFoundInEverySchemaAndOnceInAll(t *testing.T) {
	start, spans := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), request.New(request.Traces)
	resource := spans.Traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(pcommon.TraceID{1})
	span.SetName("pay")
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Attributes().PutInt("total", 15)
	event := span.Events().AppendEmpty()
	event.SetName("retry")
	event.SetTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Second)))
	event.Attributes().PutBool("last", true)

	find := func(root store.Store) Item {
		items, err := Find(t.Context(), root, Query{ID: span.TraceID().String(), WithAttributes: true})
		require.NoError(t, err)
		require.Len(t, items, 1)
		return items[0]
	}
	all := tabletest.Memory()
	for _, schema := range []string{"otel", "spotflow", "keboola", "pinot"} {
		alone := tabletest.Memory()
		readtest.Commit(t, alone, table.Delta.Ref("traces"), schema, spans)
		item := find(alone)
		want := records.Event{
			Time: start.Add(time.Second), Name: "retry", Attributes: attribute.List{{Key: "last", Value: "true"}},
		}
		require.Equal(t, []records.Event{want}, item.Events, schema)
		require.Equal(t, "15", item.Attributes.Get("total"), schema)
		require.Equal(t, "shop", item.Service, schema)

		readtest.Commit(t, all, table.Delta.Ref(strings.Replace(schema, "pinot", "a_pinot", 1)), schema, spans)
		require.Equal(t, "shop Error", find(all).Service+" "+find(all).Status)
	}
}

func TestAnExceptionIsDrawnWholeAndHarmless(t *testing.T) {
	start := time.Unix(100, 0).UTC()
	attributes := func(pairs ...string) (all attribute.List) {
		for pair := range slices.Chunk(pairs, 2) {
			all = append(all, attribute.Pair{Key: pair[0], Value: pair[1]})
		}
		return all
	}
	event := func(at time.Time, name string, pairs ...string) records.Event {
		return records.Event{Time: at, Name: name, Attributes: attributes(pairs...)}
	}
	var drawn strings.Builder
	Draw(&drawn, "id", []Item{{
		IsSpan: true, Text: "pay", Start: start, End: start.Add(time.Second), Attributes: attributes("user", "a\nb"),
		Events: []records.Event{
			event(start, "exception", exceptionType, "Declined", exceptionMessage, "no \x1b[2Jfunds",
				exceptionStack, "at charge\r\n\tat a frame that is much wider than the terminal\n"),
			event(start.Add(time.Hour), "exception", exceptionMessage, "again", exceptionStack, "again\nat x"),
			event(time.Time{}, "retry", "attempt", "2"),
		},
	}}, Style{Width: 36})
	require.Equal(t, `Trace id at 1970-01-01T00:01:40Z: 1 span and 0 logs in 1s

pay                   1s  ██████████
  │ user = a\nb
  ◇ exception             ◇
    │ Declined: no \u001b[2Jfunds
    │ at charge
    │     at a frame that is much wider than the terminal
  ◇ exception                      ◇
    │ again
    │ at x
  ◇ retry                 ◇
    │ attempt = 2
`, drawn.String())
}
