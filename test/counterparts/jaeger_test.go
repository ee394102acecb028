package counterparts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const traceCount = 60

var services = []string{"frontend", "checkout", "payment gateway"}

func traceID(number int) pcommon.TraceID { return pcommon.TraceID{0xa0, 15: byte(number)} }

// shopTraces has one trace for each second. Each passes through some of the services, which send by themselves.
func shopTraces(began time.Time) (requests []*request.Request) {
	random := rand.New(rand.NewPCG(1, 0))
	for number := range traceCount {
		for depth, service := range services[:1+random.IntN(len(services))] {
			at := request.New(request.Traces).AppendScope("", "")
			at.Resource.Attributes().PutStr("service.name", service)
			at.Resource.Attributes().PutInt("process.pid", int64(depth))
			span := at.ScopeSpans.Spans().AppendEmpty()
			span.SetTraceID(traceID(number))
			span.SetSpanID(pcommon.SpanID{7: byte(depth + 1)})
			span.SetParentSpanID(pcommon.SpanID{7: byte(depth)})
			start := began.Add(time.Duration(number)*time.Second + time.Duration(depth)*time.Millisecond)
			fillSpan(random, span, start)
			requests = append(requests, at.Request)
		}
	}
	return requests
}

func fillSpan(random *rand.Rand, span ptrace.Span, start time.Time) {
	span.SetName([]string{"GET /cart", "POST /pay", "SELECT orders"}[random.IntN(3)])
	span.SetKind(ptrace.SpanKind(1 + random.IntN(3)))
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(random.IntN(900)) * time.Millisecond)))
	_ = span.Attributes().FromRaw(map[string]any{
		"user.id": fmt.Sprint("u", random.IntN(5)), "items": random.IntN(3), "cached": random.IntN(2) == 0,
		"ratio": 0.25, "big": int64(1) << 60, "raw": []byte{1, 2}, "list": []any{1, "a"},
	})
	if random.IntN(4) == 0 {
		span.Status().SetCode(ptrace.StatusCodeError)
		span.Status().SetMessage("declined")
		event := span.Events().AppendEmpty()
		event.SetName("exception")
		event.SetTimestamp(span.EndTimestamp())
		event.Attributes().PutStr("exception.type", "Timeout")
		link := span.Links().AppendEmpty()
		link.SetTraceID(traceID(200))
		link.SetSpanID(pcommon.SpanID{9})
	}
}

func startJaeger(t *testing.T) (_ *distro.Server, otlpURL string) {
	query, otlp := distro.FreeAddress(), distro.FreeAddress()
	command := exec.Command(program(t, "JAEGER_BIN", "all-in-one"), "--metrics-backend=none",
		"--query.http-server.host-port="+query, "--collector.otlp.http.host-port="+otlp)
	for _, server := range []string{
		"query.grpc-server", "collector.otlp.grpc", "collector.grpc-server", "collector.http-server", "admin.http",
	} {
		command.Args = append(command.Args, "--"+server+".host-port="+distro.FreeAddress())
	}
	command.Env = []string{"OTEL_TRACES_SAMPLER=always_off",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + distro.FreeAddress()}
	return start(t, query, command), "http://" + otlp
}

type (
	shownTrace struct {
		TraceID   string
		Spans     []shownSpan
		Processes map[string]any
	}
	shownSpan struct {
		TraceID, SpanID, OperationName, ProcessID string
		StartTime, Duration                       int64
		References, Logs                          []any
		Tags                                      []map[string]any
	}
	shownTraces struct{ Data []shownTrace }
)

// spans describes each span with its process, whatever their order.
func (traces shownTraces) spans() (spans []string) {
	for _, trace := range traces.Data {
		for _, span := range trace.Spans {
			// Jaeger notes how a span has reached it.
			span.Tags = slices.DeleteFunc(span.Tags, func(tag map[string]any) bool {
				return tag["key"] == "internal.span.format"
			})
			slices.SortFunc(span.Tags, func(a, b map[string]any) int {
				return cmp.Compare(a["key"].(string), b["key"].(string))
			})
			span.ProcessID = fmt.Sprint(trace.Processes[span.ProcessID])
			spans = append(spans, fmt.Sprintf("%#v", span))
		}
	}
	slices.Sort(spans)
	return spans
}

func TestJaegerGivesTheSameAnswers(t *testing.T) {
	theirs, otlpURL := startJaeger(t)
	began := time.Now().Add(-10 * time.Minute).Truncate(time.Second)
	p := newPair(t, theirs, otlpURL, "/jaeger", shopTraces(began))
	period := []any{"start", began.UnixMicro(), "end", began.Add(time.Hour).UnixMicro()}

	for number := range traceCount {
		want, got := ask[shownTraces](p, "/api/traces/"+traceID(number).String())
		require.NotEmpty(t, want.spans())
		require.Equal(t, want.spans(), got.spans())
	}
	searches := 0
	for _, service := range services {
		for _, search := range [][]any{
			nil, {"limit", 5}, {"operation", "POST /pay"}, {"minDuration", "500ms"}, {"maxDuration", "200ms"},
			{"operation", "GET /cart", "minDuration", "100ms", "maxDuration", "800ms"},
			{"start", began.Add(20 * time.Second).UnixMicro(), "end", began.Add(40 * time.Second).UnixMicro()},
			{"tags", `{"error": "true"}`}, {"tags", `{"user.id": "u1", "ratio": "0.25"}`}, {"tag", "items:2"},
			{"tag", "cached:true"}, {"tag", "span.kind:client"}, {"tag", "otel.status_description:declined"},
			{"tag", "exception.type:Timeout"}, {"tag", "event:exception"}, {"tag", "process.pid:1"},
		} {
			want, got := ask[shownTraces](p, "/api/traces", slices.Concat(search, period, []any{"service", service})...)
			assert.Equal(t, want.spans(), got.spans(), "%s %v", service, search)
			searches += min(len(want.Data), 1)
		}
	}
	t.Log(searches, "searches found traces")
	require.Greater(t, searches, 40)

	for path, parameters := range map[string][]any{
		"/api/services": nil, "/api/services/payment%20gateway/operations": nil,
		"/api/operations":   {"service", "checkout"},
		"/api/dependencies": {"endTs", time.Now().UnixMilli(), "lookback", time.Hour.Milliseconds()},
		"/api/v3/services":  nil, "/api/v3/operations": {"service", "checkout"},
	} {
		want, got := ask[struct{ Data, Services, Operations []any }](p, path, parameters...)
		all := slices.Concat(want.Data, want.Services, want.Operations)
		require.NotEmpty(t, all, path)
		assert.ElementsMatch(t, all, slices.Concat(got.Data, got.Services, got.Operations), path)
	}

	for path, parameters := range map[string][]any{
		"/api/v3/traces/" + traceID(3).String(): nil,
		"/api/v3/traces": {
			"query.service_name", "checkout", "query.operation_name", "POST /pay", "query.duration_min", "100ms",
			"query.start_time_min", began.UTC().Format(time.RFC3339),
			"query.start_time_max", time.Now().UTC().Format(time.RFC3339),
		},
	} {
		want, got := ask[struct{ Result json.RawMessage }](p, path, parameters...)
		assert.ElementsMatch(t, outlines(t, want.Result), outlines(t, got.Result), path)
	}
}

// outlines describes the spans of OTLP. Jaeger stores its own model, so it cannot give all of them back.
func outlines(t *testing.T, otlp []byte) (spans []string) {
	r, err := request.FromJSON(request.Traces, otlp)
	require.NoError(t, err)
	var at request.Record
	at.Walk(r, func() bool {
		s := at.Span
		user, _ := s.Attributes().Get("user.id")
		spans = append(spans, fmt.Sprintln(at.Resource.Attributes().AsRaw(), s.TraceID(), s.SpanID(), s.ParentSpanID(),
			s.Name(), s.Kind(), s.StartTimestamp(), s.EndTimestamp(), s.Status().Code(), s.Events().Len(), user.Str()))
		return true
	})
	require.NotEmpty(t, spans)
	return spans
}
