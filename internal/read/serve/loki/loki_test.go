package loki_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const v1 = "/loki/api/v1/"

type attributes = map[string]any

var noon = servetest.Noon

func add(to *request.Record, after time.Duration, body string, with attributes) plog.LogRecord {
	log := to.ScopeLogs.LogRecords().AppendEmpty()
	log.SetTimestamp(servetest.After(after))
	log.Body().SetStr(body)
	servetest.Put(log.Attributes(), with)
	return log
}

func shop(t *testing.T) *servetest.Lake {
	checkout := servetest.Scope(request.Logs, attributes{"service.name": "checkout", "host.name": "a"})
	checkout.Scope.SetName("web")
	failed := add(checkout, 1, `{"order": 7}`, attributes{"user.id": "u1", "host.name": "inner"})
	failed.SetSeverityNumber(plog.SeverityNumberError2)
	failed.SetTraceID(pcommon.TraceID{15: 1})
	add(checkout, time.Minute, "paid", nil).SetSeverityText("Warning")
	unnamed := servetest.Scope(request.Logs, attributes{"host.name": "b"})
	add(unnamed, 2*time.Minute, "booted", nil)
	return servetest.New(t, checkout.Request, unnamed.Request)
}

func during(parameters ...any) []any {
	return append(parameters, "start", noon.UnixNano(), "end", noon.Add(3*time.Minute).UnixNano())
}

func TestGrafanasHealthCheck(t *testing.T) {
	body := servetest.New(t).Get(http.StatusOK, v1+"query", "query", "vector(1)+vector(1)", "time", "4000000000")
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "vector",
		"result": [{"metric": {}, "value": [4000000000, "2"]}]}}`, body)
}

func TestGrafanasLogQueryGetsEachLabelsOrigin(t *testing.T) {
	lake := shop(t)
	lake.Header.Set("X-Loki-Response-Encoding-Flags", "categorize-labels")
	query := "{host_name=`a`} |= `` | json | user_id = `u1`"
	body := lake.Get(http.StatusOK, v1+"query_range",
		during("query", query, "direction", "backward", "limit", 1000, "step", "2000ms")...)
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "streams", "encodingFlags": ["categorize-labels"],
		"result": [{"stream": {"host_name": "a", "service_name": "checkout"}, "values": [
			["1772366400000000001", "{\"order\": 7}", {"parsed": {"order": "7"}, "structuredMetadata": {
				"user_id": "u1", "host_name_extracted": "inner", "scope_name": "web", "severity_number": "18",
				"detected_level": "error", "trace_id": "00000000000000000000000000000001"}}]]}]}}`, body)
	require.Less(t, strings.Index(body, "encodingFlags"), strings.Index(body, `"result"`))
}

func TestOtherClientsGetAllLabelsOnTheStream(t *testing.T) {
	body := shop(t).Get(http.StatusOK, v1+"query_range", during("query", `{service_name="unknown_service"}`)...)
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "streams", "result": [{
		"stream": {"host_name": "b", "service_name": "unknown_service", "detected_level": "unknown"},
		"values": [["1772366520000000000", "booted"]]}]}}`, body)
}

func TestGrafanasVolumeChartAndOtherCounts(t *testing.T) {
	lake := shop(t)
	for query, want := range map[string]map[string]string{
		`sum by (level, detected_level) (count_over_time({host_name=~".+"} | json | drop __error__[1m]))`: {
			"[detected_level:error]": "1", "[detected_level:warn]": "1", "[detected_level:unknown]": "1",
		},
		// A window has its end, but not its start.
		`sum(count_over_time({host_name=~".+"}[2m]))`:       {"[]": "2 3 1"},
		`sum by (host_name) (rate({host_name=~".+"}[10s]))`: {"[host_name:a]": "0.1", "[host_name:b]": "0.1"},
		`count_over_time({host_name="b"} | drop host_name [1m])`: {
			"[detected_level:unknown service_name:unknown_service]": "1",
		},
	} {
		require.Equal(t, want, lake.Series(v1+"query_range", during("query", query, "step", "60000ms")...), query)
	}
	failing := during("query", `sum(rate({host_name="a"} | json [1m]))`)
	require.Contains(t, lake.Get(http.StatusBadRequest, v1+"query_range", failing...),
		`JSONParserErr for the line "paid"`)
}

func TestLists(t *testing.T) {
	lake := shop(t)
	list := func(path string, parameters ...any) []string {
		return servetest.Data[[]string](lake, v1+path, parameters...)
	}
	require.Equal(t, []string{"host_name", "service_name"}, list("labels", during()...))
	require.Equal(t, []string{"checkout", "unknown_service"}, list("label/service_name/values", during()...))
	require.Equal(t, []string{"a"}, list("label/host_name/values", during("query", `{service_name="checkout"}`)...))
	require.Equal(t, []string{}, list("labels"))
	series := servetest.Data[[]map[string]string](lake, v1+"series",
		during("match[]", `{host_name="a"}`, "match[]", `{service_name="checkout"}`)...)
	require.Equal(t, []map[string]string{{"host_name": "a", "service_name": "checkout"}}, series)
}

func TestWrongRequestsNameTheirCause(t *testing.T) {
	lake := shop(t)
	for want, parameters := range map[string][]any{
		"the stage distinct is not":   {"query", `{a="b"} | distinct a`},
		"the parameter start must be": {"query", "{}", "start", "yesterday"},
		"the parameter limit must be": {"query", "{}", "limit", -1},
		"direction must be":           {"query", "{}", "direction", "up"},
		"interval is not supported":   {"query", "{}", "interval", "1m"},
		"before the start":            {"query", "{}", "start", 2, "end", 1},
		"more than 11000 steps":       {"query", "rate({}[1m])", "step", 0.01},
		"the limit is 65536":          {"query", strings.Repeat(" ", 70_000)},
	} {
		require.Contains(t, lake.Get(http.StatusBadRequest, v1+"query_range", parameters...), want)
	}
	require.Contains(t, lake.Get(http.StatusBadRequest, v1+"query", "query", "{}"), "range query")
	require.Contains(t, lake.Get(http.StatusNotFound, v1+"push"), "not supported")
}

func TestALimitKeepsTheSameLinesAsSortingThemAll(t *testing.T) {
	random, lake := rand.New(rand.NewPCG(1, 0)), servetest.New(t)
	type line struct {
		after time.Duration
		text  string
	}
	var all []line
	for file := range 12 {
		at := servetest.Scope(request.Logs, attributes{"service.name": "shop"})
		for range 20 { // The files overlap, and lines share a microsecond or a time.
			after := time.Duration(file+random.IntN(4))*time.Second + time.Duration(random.IntN(3))
			l := line{after, fmt.Sprint(len(all))}
			add(at, l.after, l.text, nil)
			all = append(all, l)
		}
		lake.Commit(at.Request)
		time.Sleep(time.Millisecond) // A log tells no finer when a file was written.
	}
	slices.SortStableFunc(all, func(a, b line) int { return cmp.Compare(a.after, b.after) })
	for range 60 {
		start := all[random.IntN(len(all))].after
		end, limit := max(start, all[random.IntN(len(all))].after), 1+random.IntN(50)
		want, direction := []string{}, "forward"
		for _, l := range all {
			if l.after >= start && l.after < end {
				want = append(want, l.text)
			}
		}
		if random.IntN(2) == 0 {
			direction = "backward"
			slices.Reverse(want)
		}
		got := []string{}
		answer := servetest.Data[struct {
			Result []struct{ Values [][2]string }
		}](lake, v1+"query_range", "query", "{}",
			"start", noon.Add(start).UnixNano(), "end", noon.Add(end).UnixNano(),
			"limit", limit, "direction", direction)
		for _, stream := range answer.Result {
			for _, value := range stream.Values {
				got = append(got, value[1])
			}
		}
		require.Equal(t, want[:min(limit, len(want))], got)
	}
}

func TestAStreamWithoutAServiceIsNamedAsInLoki(t *testing.T) {
	pod := servetest.Scope(request.Logs, attributes{"k8s.container.name": "nginx", "k8s.job.name": "j"})
	add(pod, 0, "a", attributes{"user.id": "1", "user_id": "2"})
	got := servetest.New(t, pod.Request).Series(v1+"query", "query", `count_over_time({service_name="nginx"}[1m])`,
		"time", noon.Unix())
	require.Equal(t, map[string]string{"[detected_level:unknown k8s_container_name:nginx k8s_job_name:j " +
		"service_name:nginx user_id:1 user_id_extracted:2]": "1"}, got)
}

func TestListsReachSixHoursBack(t *testing.T) {
	for hours, want := range map[time.Duration]int{5: 2, 7: 0} {
		require.Len(t, servetest.Data[[]string](shop(t), v1+"labels", "end", noon.Add(hours*time.Hour).Unix()), want)
	}
}

func TestLongLinesAreCutBeforeTheyCostTheAnswer(t *testing.T) {
	at, long := servetest.Scope(request.Logs, nil), strings.Repeat("é", 50_000)
	add(at, 0, "short", nil)
	for i := range 30 {
		add(at, time.Duration(i+1), long, attributes{"original": long})
	}
	lake := servetest.New(t, at.Request)
	lake.Config.Limits.Memory = 4 << 20
	body := lake.Get(http.StatusOK, v1+"query_range", during("query", "{}")...)
	require.Contains(t, body, `"short"`)
	require.Equal(t, 30, strings.Count(body, `é… [cut]"]`))
	require.Contains(t, body, `"warnings":["30 long lines were cut`)
	require.NotContains(t, lake.Get(http.StatusOK, v1+"query_range", during("query", "{}", "limit", 2)...), "cut")

	escaped := servetest.Scope(request.Logs, nil)
	add(escaped, 0, strings.Repeat("<\x1b", 500_000), nil)
	lake = servetest.New(t, escaped.Request)
	lake.Config.Limits.Memory = 4 << 20
	require.Less(t, len(lake.Get(http.StatusOK, v1+"query_range", during("query", "{}")...)), 2<<20)
}
