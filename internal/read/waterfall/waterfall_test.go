package waterfall

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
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
		items, err := Find(t.Context(), root, id.String(), table.Period{})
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
