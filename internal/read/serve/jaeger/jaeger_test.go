package jaeger_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

type attributes = map[string]any

var noon = servetest.Noon

// add makes a span that starts as many seconds after noon as its trace's number, and lasts as many as its own.
func add(to *request.Record, trace, id, parent byte, name string, with attributes) ptrace.Span {
	span := to.ScopeSpans.Spans().AppendEmpty()
	span.SetTraceID(pcommon.TraceID{15: trace})
	span.SetSpanID(pcommon.SpanID{7: id})
	span.SetParentSpanID(pcommon.SpanID{7: parent})
	span.SetName(name)
	span.SetStartTimestamp(servetest.After(time.Duration(trace) * time.Second))
	span.SetEndTimestamp(servetest.After(time.Duration(trace+id) * time.Second))
	servetest.Put(span.Attributes(), with)
	return span
}

func shop(t *testing.T) *servetest.Lake {
	web := servetest.Scope(request.Traces, attributes{"service.name": "web shop", "zone": "a"})
	failed := add(web, 1, 1, 0, "POST /pay", attributes{
		"http.status_code": 502, "big": int64(1) << 60, "ratio": 0.5, "nan": math.NaN(), "ok": false, "raw": []byte{1},
	})
	failed.SetKind(ptrace.SpanKindServer)
	failed.Status().SetCode(ptrace.StatusCodeError)
	event := failed.Events().AppendEmpty()
	event.SetName("exception")
	event.SetTimestamp(servetest.After(0))
	event.Attributes().PutInt("try", 3)
	link := failed.Links().AppendEmpty()
	link.SetTraceID(pcommon.TraceID{15: 9})
	link.SetSpanID(pcommon.SpanID{7: 9})
	add(web, 2, 5, 0, "GET /", attributes{"zone": "inner"})
	add(web, 2, 6, 5, "render", nil)
	payment := servetest.Scope(request.Traces, attributes{"service.name": "payment"})
	add(payment, 1, 2, 1, "charge", nil)
	unnamed := servetest.Scope(request.Traces, nil)
	add(unnamed, 3, 1, 0, "cron", nil)
	return servetest.New(t, web.Request, payment.Request, unnamed.Request)
}

func TestATraceKeepsItsTypesEventsLinksAndErrors(t *testing.T) {
	got := servetest.Data[[]json.RawMessage](shop(t), "/jaeger/api/traces/1")
	require.JSONEq(t, strings.ReplaceAll(`{"traceID": "T1", "spans": [
		{"traceID": "T1", "spanID": "0000000000000001", "operationName": "POST /pay", "processID": "p1",
		 "startTime": 1772366401000000, "duration": 1000000,
		 "references": [{"refType": "FOLLOWS_FROM", "traceID": "T9", "spanID": "0000000000000009"}],
		 "tags": [
			{"key": "big", "type": "int64", "value": "1152921504606846976"},
			{"key": "http.response.status_code", "type": "int64", "value": 502},
			{"key": "nan", "type": "string", "value": "NaN"}, {"key": "ok", "type": "bool", "value": false},
			{"key": "ratio", "type": "float64", "value": 0.5}, {"key": "raw", "type": "binary", "value": "AQ=="},
			{"key": "span.kind", "type": "string", "value": "server"},
			{"key": "otel.status_code", "type": "string", "value": "ERROR"},
			{"key": "error", "type": "bool", "value": true}],
		 "logs": [{"timestamp": 1772366400000000, "fields": [
			{"key": "event", "type": "string", "value": "exception"}, {"key": "try", "type": "int64", "value": 3}]}]},
		{"traceID": "T1", "spanID": "0000000000000002", "operationName": "charge", "processID": "p2",
		 "startTime": 1772366401000000, "duration": 2000000, "tags": [], "logs": [],
		 "references": [{"refType": "CHILD_OF", "traceID": "T1", "spanID": "0000000000000001"}]}],
		"processes": {
			"p1": {"serviceName": "web shop", "tags": [{"key": "zone", "type": "string", "value": "a"}]},
			"p2": {"serviceName": "payment", "tags": []}}}`, `: "T`, `: "`+strings.Repeat("0", 31)), string(got[0]))
}

// found returns the number and the count of spans of each trace.
func found(lake *servetest.Lake, path string, parameters ...any) string {
	parameters = append(parameters, "service", "web shop",
		"start", noon.UnixMicro(), "end", noon.Add(time.Hour).UnixMicro())
	var traces []string
	for _, trace := range servetest.Data[[]struct {
		TraceID string
		Spans   []any
	}](lake, path, parameters...) {
		traces = append(traces, fmt.Sprint(strings.TrimLeft(trace.TraceID, "0"), ":", len(trace.Spans)))
	}
	return strings.Join(traces, " ")
}

func TestASearchNeedsOneSpanToMeetAllOfIt(t *testing.T) {
	lake := shop(t)
	for _, c := range [][]any{
		{"2:2 1:2"}, {"2:2", "limit", 1}, {"1:2", "operation", "POST /pay"}, {"", "operation", "charge"},
		{"2:2", "minDuration", "6s"}, {"1:2", "maxDuration", "1s"}, {"", "operation", "GET /", "minDuration", "6s"},
		{"1:2", "end", noon.Add(time.Second).UnixMicro()}, {"3:1", "service", "OTLPResourceNoServiceName"},
		{"1:2", "tags", `{"error": "true", "span.kind": "server", "otel.status_code": "ERROR"}`},
		{"1:2", "tag", "http.status_code:502"}, {"1:2", "tag", "http.response.status_code:502"},
		{"1:2", "tag", "event:exception", "tag", "try:3"}, {"1:2", "tag", "ratio:0.5", "tag", "ok:false"},
		{"2:2", "tag", "zone:inner", "tag", "zone:inner"}, {"2:2", "tag", "zone:a", "operation", "GET /"},
		{"2:2", "tag", "error:false"}, {"", "tag", "zone:' or 1=1 --"},
	} {
		require.Equal(t, c[0], found(lake, "/jaeger/api/traces", c[1:]...), c)
	}
	require.Equal(t, "2:2 1:2", found(lake, "/api/traces"))
	require.Equal(t, "3:1 1:2", found(lake, "/jaeger/api/traces", "traceID", 3, "traceID", 7, "traceID", 1))
}

func TestNamesAndDependencies(t *testing.T) {
	lake := shop(t)
	old := servetest.Scope(request.Traces, attributes{"service.name": "retired"})
	add(old, 4, 1, 0, "x", nil).SetStartTimestamp(servetest.After(-9 * 24 * time.Hour))
	lake.Commit(old.Request)
	services := []string{"OTLPResourceNoServiceName", "payment", "web shop"}
	require.Equal(t, services, servetest.Data[[]string](lake, "/jaeger/api/services"))
	lake.Bucket.FilesRead()
	require.JSONEq(t, `{"services": ["OTLPResourceNoServiceName", "payment", "web shop"]}`,
		lake.Get(http.StatusOK, "/jaeger/api/v3/services"))
	require.Zero(t, lake.Bucket.FilesRead(), "a file's names are remembered")

	operations := servetest.Data[[]string](lake, "/jaeger/api/services/web%20shop/operations")
	require.Equal(t, []string{"GET /", "POST /pay", "render"}, operations)
	require.Len(t, servetest.Data[[]any](lake, "/jaeger/api/operations", "service", "web shop", "spanKind",
		"server"), 1)
	require.JSONEq(t, `{"operations": [{"name": "POST /pay", "spanKind": "server"}]}`,
		lake.Get(http.StatusOK, "/jaeger/api/v3/operations", "service", "web+shop", "span_kind", "server"))

	links := servetest.Data[json.RawMessage](lake, "/jaeger/api/dependencies", "endTs", noon.Add(time.Hour).UnixMilli())
	require.JSONEq(t, `[{"parent": "web shop", "child": "payment", "callCount": 1}]`, string(links))
}

func TestTheMapHasTheDatabasesAndQueuesThatSpansName(t *testing.T) {
	web := servetest.Scope(request.Traces, attributes{"service.name": "web"})
	pay := servetest.Scope(request.Traces, attributes{"service.name": "pay"})
	orders := attributes{"messaging.system": "kafka", "messaging.destination.name": "orders"}
	add(web, 1, 1, 0, "POST", attributes{"peer.service": "browser"}).SetKind(ptrace.SpanKindServer)
	add(web, 1, 2, 1, "query", attributes{"db.system.name": "postgresql", "db.namespace": "shop"}).SetKind(client)
	add(web, 1, 3, 1, "query", attributes{"db.system": "postgresql", "db.name": "shop"}).SetKind(client)
	add(web, 1, 4, 1, "GET", attributes{"db.system": "redis"}).SetKind(client)
	add(web, 1, 5, 1, "send", orders).SetKind(ptrace.SpanKindProducer)
	add(pay, 1, 6, 5, "process", orders).SetKind(ptrace.SpanKindConsumer)
	add(pay, 1, 7, 0, "poll", orders).SetKind(client)
	add(web, 1, 8, 1, "charge", attributes{"peer.service": "payments"}).SetKind(client)
	add(pay, 1, 9, 8, "charge", nil).SetKind(ptrace.SpanKindServer)
	add(pay, 1, 10, 9, "charge", attributes{"peer.service": "bank"}).SetKind(client)
	links := servetest.Data[json.RawMessage](servetest.New(t, web.Request, pay.Request), "/jaeger/api/dependencies",
		"endTs", noon.Add(time.Hour).UnixMilli())
	require.JSONEq(t, `[
		{"parent": "kafka/orders", "child": "pay", "callCount": 1}, {"parent": "pay", "child": "bank", "callCount": 1},
		{"parent": "web", "child": "kafka/orders", "callCount": 1}, {"parent": "web", "child": "pay", "callCount": 1},
		{"parent": "web", "child": "postgresql/shop", "callCount": 2},
		{"parent": "web", "child": "redis", "callCount": 1}]`, string(links))
}

const client = ptrace.SpanKindClient

func TestV3SumsTracesUpAndTakesEachNameInBothSpellings(t *testing.T) {
	lake, late := shop(t), servetest.Scope(request.Traces, attributes{"service.name": "payment"})
	add(late, 1, 3, 99, "refund", nil)
	lake.Commit(late.Request)
	const summaries = "/jaeger/api/v3/trace-summaries"
	since := noon.Format(time.RFC3339)
	for _, names := range [][3]string{
		{"query.serviceName", "query.startTimeMin", "query.durationMax"},
		{"query.service_name", "query.start_time_min", "query.duration_max"},
	} {
		require.JSONEq(t, `{"summaries": [{
			"traceId": "00000000000000000000000000000001", "rootServiceName": "web shop",
			"rootOperationName": "POST /pay", "spanCount": 3, "errorSpanCount": 1, "orphanSpanCount": 1,
			"minStartTimeUnixNano": "1772366401000000000", "maxEndTimeUnixNano": "1772366404000000000",
			"services": [
				{"name": "payment", "spanCount": 2, "errorSpanCount": 0},
				{"name": "web shop", "spanCount": 1, "errorSpanCount": 1}]}]}`,
			lake.Get(http.StatusOK, summaries, names[0], "web shop", names[1], since, names[2], "2s"))
	}
	all := lake.Get(http.StatusOK, summaries, "query.startTimeMin", since, "query.searchDepth", 2)
	require.Equal(t, 2, strings.Count(all, "traceId"), "a search needs no service")
	require.JSONEq(t, `{"summaries": []}`, lake.Get(http.StatusOK, summaries, "query.serviceName", "none"))
	require.Contains(t, lake.Get(http.StatusBadRequest, summaries, "query.filter", "{}"), "query.filter")
	require.JSONEq(t, `{"operations": []}`,
		lake.Get(http.StatusOK, "/jaeger/api/v3/operations", "service", "web shop", "spanKind", "client"))
}

func TestV3GivesBackTheOTLPThatCameIn(t *testing.T) {
	sent := sample.NewShop(1).Next(request.Traces, 40)
	service, _ := sent.Traces.ResourceSpans().At(0).Resource().Attributes().Get("service.name")
	sent.Traces.ResourceSpans().RemoveIf(func(spans ptrace.ResourceSpans) bool {
		other, _ := spans.Resource().Attributes().Get("service.name")
		return !other.Equal(service)
	})
	body := servetest.New(t, sent).Get(http.StatusOK, "/jaeger/api/v3/traces", "query.service_name", service.Str(),
		"query.start_time_min", "2026-01-01T01:00:00 01:00", "query.start_time_max", "2026-01-02T00:00:00Z")
	var answer struct{ Result json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(body), &answer))
	got, err := request.FromJSON(request.Traces, answer.Result)
	require.NoError(t, err)
	require.ElementsMatch(t, sample.Records(sent), sample.Records(got))
}

func TestErrorsHaveEachAPIsForm(t *testing.T) {
	lake := shop(t)
	require.JSONEq(t, `{"data": null, "total": 0, "limit": 0, "offset": 0,
		"errors": [{"code": 404, "msg": "trace not found"}]}`,
		lake.Get(http.StatusNotFound, "/jaeger/api/traces/7"))
	require.JSONEq(t, `{"error": {"httpCode": 404, "message": "No traces found"}}`,
		lake.Get(http.StatusNotFound, "/jaeger/api/v3/traces", "query.service_name", "nobody"))
	require.Contains(t, lake.Get(http.StatusBadRequest, "/jaeger/api/v3/traces/xyz"), "hex digits")
	for want, parameters := range map[string][]any{
		"service is required":       nil,
		"a JSON object of strings":  {"service", "a", "tags", "error=true"},
		"minDuration must be a dur": {"service", "a", "minDuration", 5},
		"at most 10000 traces":      {"service", "a", "limit", 20_000},
	} {
		require.Contains(t, lake.Get(http.StatusBadRequest, "/jaeger/api/traces", parameters...), want)
	}
}

type warned struct {
	Spans    []struct{ OperationName string }
	Warnings []string
}

func TestALookupFindsItsTraceWhateverTimesItIsGiven(t *testing.T) {
	lake := shop(t)
	for _, period := range [][2]int64{
		{noon.UnixMilli(), noon.Add(time.Minute).UnixMilli()},
		{noon.UnixMicro(), noon.Add(time.Minute).UnixMicro()},
		{noon.AddDate(-1, 0, 0).UnixMicro(), noon.AddDate(-1, 0, 1).UnixMicro()},
	} {
		got := servetest.Data[[]warned](lake, "/jaeger/api/traces/1", "start", period[0], "end", period[1])
		require.Len(t, got[0].Spans, 2)
		require.Empty(t, got[0].Warnings)
	}
}

func TestSpansAfterAPauseAreFoundOrElseToldOf(t *testing.T) {
	lake := shop(t)
	commitAt := func(after time.Duration, trace byte) {
		later := servetest.Scope(request.Traces, attributes{"service.name": "worker"})
		span := add(later, trace, 9, 1, "refund", nil)
		span.SetStartTimestamp(servetest.After(after))
		span.SetEndTimestamp(servetest.After(after))
		lake.Commit(later.Request)
	}
	commitAt(72*time.Hour, 1)
	require.Equal(t, "1:3", found(lake, "/jaeger/api/traces", "operation", "POST /pay"))

	lake = shop(t)
	commitAt(72*time.Hour, 1)
	for range 101 {
		commitAt(24*time.Hour, 8)
	}
	hour := []any{"start", noon.UnixMicro(), "end", noon.Add(time.Hour).UnixMicro()}
	for _, got := range [][]warned{
		servetest.Data[[]warned](lake, "/jaeger/api/traces", append(hour, "service", "payment")...),
		servetest.Data[[]warned](lake, "/jaeger/api/traces/1", hour...),
	} {
		require.Len(t, got[0].Spans, 2)
		require.Contains(t, got[0].Warnings[0], "a pause of more than 16h0m0s")
	}
	require.Len(t, servetest.Data[[]warned](lake, "/jaeger/api/traces/1")[0].Spans, 3)
}

func TestOneHugeTraceIsCutAndCostsNoOther(t *testing.T) {
	lake := shop(t)
	huge := servetest.Scope(request.Traces, attributes{"service.name": "web shop"})
	for range 5000 {
		add(huge, 5, 2, 1, "step", attributes{"text": strings.Repeat("x", 100)})
	}
	add(huge, 5, 1, 0, "batch job", nil)
	add(huge, 5, 3, 1, "failed step", nil).Status().SetCode(ptrace.StatusCodeError)
	lake.Commit(huge.Request)
	lake.Config.Limits.Memory = 2 << 20
	got := servetest.Data[[]warned](lake, "/jaeger/api/traces", "service", "web shop", "start", noon.UnixMicro())
	require.Equal(t, "batch job", got[0].Spans[0].OperationName)
	require.Contains(t, got[0].Warnings[0], fmt.Sprint("Only ", len(got[0].Spans), " of the trace's 5002 spans"))
	require.Equal(t, "failed step", got[0].Spans[len(got[0].Spans)-1].OperationName)
	require.Equal(t, []int{2, 2, 0}, []int{len(got[1].Spans), len(got[2].Spans), len(got[1].Warnings)})
	require.Contains(t, lake.Get(http.StatusOK, "/jaeger/api/v3/traces/5"), `"key":"@jaeger@warnings"`)
}

func TestNeitherAHugeRootNorManyRootsCostTheSearch(t *testing.T) {
	for count, size := range map[int]int{1: 1 << 20, 5000: 100} {
		lake, roots := shop(t), servetest.Scope(request.Traces, attributes{"service.name": "web shop"})
		for range count {
			add(roots, 5, 7, 0, "root", attributes{"text": strings.Repeat("x", size)})
		}
		lake.Commit(roots.Request)
		lake.Config.Limits.Memory = 4 << 20
		got := servetest.Data[[]warned](lake, "/jaeger/api/traces", "service", "web shop", "start", noon.UnixMicro())
		require.Contains(t, got[0].Warnings[0], "into --max-memory")
		require.Len(t, got[len(got)-1].Spans, 2)
	}
}
