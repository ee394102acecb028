package loki_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestVolumes(t *testing.T) {
	lake := shop(t)
	const all = `{service_name=~".+"}`
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "vector", "result": [
		{"metric": {"service_name": "checkout"}, "value": [1772366580, "16"]},
		{"metric": {"service_name": "unknown_service"}, "value": [1772366580, "6"]}]}}`,
		lake.Get(http.StatusOK, v1+"index/volume", during("query", all)...))
	for want, parameters := range map[string][]any{
		"map[[service_name:checkout]:16]":         {"query", all, "limit", 1},
		"map[[host_name:a]:16 [host_name:b]:6]":   {"query", all, "targetLabels", "host_name"},
		"map[]":                                   {"query", all, "targetLabels", "user_id"},
		"map[[host_name:]:22 [service_name:]:22]": {"query", all, "aggregateBy", "labels"},
		"map[[host_name:a]:4]":                    {"query", `{host_name="a"} |= "paid"`},
	} {
		require.Equal(t, want, fmt.Sprint(lake.Series(v1+"index/volume", during(parameters...)...)))
	}
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "matrix", "result": [
		{"metric": {"service_name": "checkout"}, "values": [[1772366460, "12"], [1772366490, "4"]]}]}}`,
		lake.Get(http.StatusOK, v1+"index/volume_range", "query", all, "step", "1m",
			"start", noon.Format(time.RFC3339), "end", noon.Add(90*time.Second).Format(time.RFC3339)))
	require.Empty(t, lake.Series(v1+"index/volume", "query", all, "start", noon.Unix()+60, "end", noon.Unix()+60))
	lake.Get(http.StatusBadRequest, v1+"index/volume", "query", all, "aggregateBy", "day")
	lake.Get(http.StatusBadRequest, v1+"index/volume_range", "query", "vector(1)")
}

func TestDetectedLabelsAndFields(t *testing.T) {
	at := servetest.Scope(request.Logs, attributes{"service.name": "web"})
	add(at, 1, `{"http": {"status.code": 200}, "ok": true, "n": 1, "service_name": "x"}`, attributes{"user": "u1"})
	add(at, 2, `{"http": {"status.code": 500}, "note": "a=b"}`, nil)
	add(at, 3, `took=1.5s size=2KB n=0.5 ok=maybe`, nil)
	lake := servetest.New(t, at.Request)
	const query = `{service_name="web"} | json | logfmt | drop __error__, __error_details__`
	require.JSONEq(t, `{"limit": 1000, "fields": [
		{"label": "detected_level", "type": "string", "cardinality": 1, "parsers": null},
		{"label": "http_status_code", "type": "int", "cardinality": 2, "parsers": ["json"],
			"jsonPath": ["http", "status.code"]},
		{"label": "n", "type": "float", "cardinality": 2, "parsers": ["logfmt", "json"], "jsonPath": ["n"]},
		{"label": "note", "type": "string", "cardinality": 1, "parsers": ["json"], "jsonPath": ["note"]},
		{"label": "ok", "type": "string", "cardinality": 2, "parsers": ["logfmt", "json"], "jsonPath": ["ok"]},
		{"label": "service_name_extracted", "type": "string", "cardinality": 1, "parsers": ["json"],
			"jsonPath": ["service_name"]},
		{"label": "size", "type": "bytes", "cardinality": 1, "parsers": ["logfmt"]},
		{"label": "took", "type": "duration", "cardinality": 1, "parsers": ["logfmt"]},
		{"label": "user", "type": "string", "cardinality": 1, "parsers": null}]}`,
		lake.Get(http.StatusOK, v1+"detected_fields", during("query", query)...))
	ofNewest := lake.Get(http.StatusOK, v1+"detected_fields", during("query", query, "line_limit", 1)...)
	require.NotContains(t, ofNewest, "http")
	for name, want := range map[string]string{"http_status_code": `["200", "500"]`, "user": `["u1"]`, "none": `[]`} {
		require.JSONEq(t, `{"limit": 9, "values": `+want+`}`,
			lake.Get(http.StatusOK, v1+"detected_field/"+name+"/values", during("query", query, "limit", 9)...))
	}
	require.JSONEq(t, `{"detectedLabels": [{"label": "host_name", "cardinality": 2},
		{"label": "service_name", "cardinality": 2}]}`, shop(t).Get(http.StatusOK, v1+"detected_labels", during()...))
	require.Contains(t, lake.Get(http.StatusOK, v1+"drilldown-limits"), `"volume_enabled":true`)
}

type mined struct {
	Pattern string
	Samples [][2]int64
}

func TestEachPatternIsAFilterForItsLines(t *testing.T) {
	at := servetest.Scope(request.Logs, attributes{"service.name": "web"})
	for i := range 90 {
		add(at, time.Duration(i)*time.Second, fmt.Sprintf("user u%d paid", i), nil)
	}
	add(at, 0, `<init> of "10.0.0.1" failed`, nil)
	lake := servetest.New(t, at.Request)
	found := servetest.Data[[]mined](lake, v1+"patterns", during("query", `{} | json`, "step", "1m")...)
	require.Equal(t, []mined{
		{"user <_> paid", [][2]int64{{noon.Unix(), 60}, {noon.Unix() + 60, 30}}},
		{`<init> of "<_>" failed`, [][2]int64{{noon.Unix(), 1}}},
	}, found)
	for i, want := range []int{90, 1} {
		require.Len(t, linesOf(t, lake, "{} |> "+strconv.Quote(found[i].Pattern), noon, noon.Add(time.Hour)), want)
	}
}

func TestPatternsOfManyLinesAreEstimatedFromASample(t *testing.T) {
	at := servetest.Scope(request.Logs, attributes{"service.name": "web"})
	for i := range 120_000 {
		add(at, time.Duration(i)*time.Millisecond, []string{"up", "down"}[i%2], nil)
	}
	found := servetest.Data[[]mined](servetest.New(t, at.Request), v1+"patterns", during("step", "1m")...)
	require.Len(t, found, 2)
	for _, p := range found {
		require.Len(t, p.Samples, 2)
		require.InEpsilon(t, 30_000, p.Samples[0][1], 0.03)
		require.InEpsilon(t, 30_000, p.Samples[1][1], 0.03)
	}
}

func TestStatsAreEstimatedWithoutReadingLines(t *testing.T) {
	lake := servetest.New(t)
	for range 20 { // These are more than one request looks into.
		r := servetest.Scope(request.Logs, attributes{"service.name": "quiet"})
		add(r, time.Second, "once", nil)
		busy := r.AppendScope("", "")
		busy.Resource.Attributes().PutStr("service.name", "busy")
		for i := range 99 {
			add(busy, time.Duration(i+2)*time.Second, "again", nil)
		}
		lake.Commit(r.Request)
	}
	lake.Config.Limits.Rows = 1
	stats := func(query string, until time.Duration) (got struct{ Streams, Chunks, Entries, Bytes int }) {
		body := lake.Get(http.StatusOK, v1+"index/stats", "query", query,
			"start", noon.Unix(), "end", noon.Add(until).Unix())
		require.NoError(t, json.Unmarshal([]byte(body), &got))
		return got
	}
	quiet, all := stats(`{service_name="quiet"}`, time.Hour), stats(`{service_name=~".+"}`, time.Hour)
	require.Equal(t, []int{1, 20, 20}, []int{quiet.Streams, quiet.Chunks, quiet.Entries})
	require.Equal(t, []int{2, 20, 2000}, []int{all.Streams, all.Chunks, all.Entries})
	require.InEpsilon(t, all.Bytes/100, quiet.Bytes, 0.01)
	require.InEpsilon(t, 1000, stats(`{}`, 50*time.Second).Entries, 0.02)
	require.Zero(t, stats(`{service_name="other"}`, time.Hour))
}

func TestStatsOfAFileWithHiddenRowsAreCounted(t *testing.T) {
	const token = "aaaaaaaaaaaaaaaa"
	lake, limit := shop(t), records.Limit{Resource: map[string][]string{"host.name": {"a"}}}
	lake.Config.Readers = access.Readers{{Name: "a", Tokens: []string{token}, Limit: limit}}
	lake.Header.Set("Authorization", "Bearer "+token)
	require.JSONEq(t, `{"streams": 1, "chunks": 1, "entries": 2, "bytes": 16}`,
		lake.Get(http.StatusOK, v1+"index/stats", during("query", `{}`)...))
}
