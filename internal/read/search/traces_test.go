package search

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

type sentSpan struct {
	trace               byte
	service, name, user string
	after, took         time.Duration
	isChild, failed     bool
}

func spansOf(spans ...sentSpan) *request.Request {
	r := request.New(request.Traces)
	for _, s := range spans {
		resource := r.Traces.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", s.service)
		span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetTraceID(pcommon.TraceID{15: s.trace})
		span.SetName(s.name)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(noon.Add(s.after)))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(noon.Add(s.after + s.took)))
		span.Attributes().PutStr("user", s.user)
		if s.isChild {
			span.SetParentSpanID(pcommon.SpanID{1})
		}
		if s.failed {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	return r
}

// commitSpans gives each span a file of its own.
func commitSpans(t *testing.T, root store.Store, ref table.Ref, schema string, spans ...sentSpan) records.Table {
	for _, span := range spans {
		readtest.Commit(t, root, ref, schema, spansOf(span))
	}
	return open(t, root, ref.Name)
}

func describe(t *testing.T, from records.Table, q TraceQuery) (found []string) {
	traces, err := Traces(t.Context(), from, q)
	require.NoError(t, err)
	for _, trace := range traces {
		found = append(found, fmt.Sprintf("%s %s/%s at %s for %s, %d spans, %d errors", strings.TrimLeft(trace.ID, "0"),
			trace.Service, trace.Name, trace.Start.Sub(noon), trace.Duration(), trace.Spans, trace.Errors))
	}
	return found
}

func TestOneSpanFindsItsWholeTrace(t *testing.T) {
	const s = time.Second
	spans := []sentSpan{
		{trace: 1, service: "bank", name: "charge", took: 3 * s, isChild: true, failed: true, user: "u1"},
		{trace: 1, service: "shop", name: "order", after: s, took: s},
		{trace: 1, service: "mail", name: "send", after: 4 * s, took: s, isChild: true},
		{trace: 2, service: "shop", name: "inner", after: 2 * s, took: s, isChild: true},
		{trace: 2, service: "cart", name: "orphan", after: 2 * s, took: 2 * s, isChild: true, user: "u2"},
	}
	const one, two = "1 shop/order at 0s for 5s, 3 spans, 1 errors", "2 cart/orphan at 2s for 2s, 2 spans, 0 errors"
	cases := []struct {
		query TraceQuery
		want  []string
	}{
		{TraceQuery{}, []string{two, one}},
		{TraceQuery{Limit: 1}, []string{two}},
		{TraceQuery{Services: []string{"shop"}, Limit: 20}, []string{two, one}},
		{TraceQuery{Names: []string{"send"}}, []string{one}},
		{TraceQuery{Failed: true}, []string{one}},
		{TraceQuery{Failed: true, Services: []string{"shop"}}, nil},
		{TraceQuery{MinDuration: 3 * s}, []string{one}},
		{TraceQuery{MinDuration: 4 * s}, nil},
		{TraceQuery{Attributes: having(t, "user=u2")}, []string{two}},
		{TraceQuery{Period: table.Period{Since: noon.Add(4 * s)}}, []string{one}},
		{TraceQuery{Period: table.Period{Until: noon.Add(s)}}, []string{one}},
	}
	for _, schema := range []string{"otel", "spotflow", "keboola"} {
		for _, format := range []table.Format{table.Delta, table.Hive} {
			traces := commitSpans(t, tabletest.Memory(), format.Ref("traces"), schema, spans...)
			for _, c := range cases {
				require.Equal(t, c.want, describe(t, traces, c.query), "%s %s %+v", schema, format, c.query)
			}
		}
	}
}

func TestTheNewestTraceIsTheOneThatBeganLast(t *testing.T) {
	spans := []sentSpan{{trace: 0xff, name: "short", after: time.Minute}}
	for trace := range byte(30) {
		late := time.Hour + time.Duration(trace)*time.Second
		spans = append(spans, sentSpan{trace: trace + 1, took: late}, sentSpan{trace: trace + 1, after: late})
	}
	traces := commitSpans(t, tabletest.Memory(), table.Delta.Ref("traces"), "otel", spans...)
	require.Equal(t, []string{"ff /short at 1m0s for 0s, 1 spans, 0 errors"}, describe(t, traces, TraceQuery{Limit: 1}))
}

func TestALongTraceIsFollowedFarBeyondThePeriod(t *testing.T) {
	const day = 24 * time.Hour
	traces := commitSpans(t, tabletest.Memory(), table.Delta.Ref("traces"), "otel",
		sentSpan{trace: 1, name: "job", after: -3 * day, took: 5 * day},
		sentSpan{trace: 1, name: "first", after: -2 * day, isChild: true, failed: true},
		sentSpan{trace: 1, name: "middle", isChild: true},
		sentSpan{trace: 1, name: "last", after: 2*day + 29*time.Minute, isChild: true})
	require.Equal(t, []string{"1 /job at -72h0m0s for 120h29m0s, 4 spans, 1 errors"},
		describe(t, traces, TraceQuery{Period: table.Period{Since: noon, Until: noon.Add(time.Hour)}, Limit: 20}))
}

func TestTheNewestTracesTakeOnlyTheNewestFiles(t *testing.T) {
	var spans []sentSpan
	for trace := range byte(60) {
		spans = append(spans, sentSpan{trace: trace + 1, after: time.Duration(trace) * time.Hour})
	}
	root := readtest.NewBucket()
	traces := commitSpans(t, root, table.Delta.Ref("traces"), "otel", spans...)
	require.Equal(t, []string{"3c / at 59h0m0s for 0s, 1 spans, 0 errors"}, describe(t, traces, TraceQuery{Limit: 1}))
	require.LessOrEqual(t, root.FilesRead(), 4)
}
