package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCommandsThatSumUp(t *testing.T) {
	lake := shopLake(t)
	csv := func(command string, flags ...string) (out, messages string) {
		period := []string{"--since", "2026-01-01T12:00:00Z", "--until", "2026-01-01T12:00:10Z", "--format", "csv"}
		return expect(t, 0, "", slices.Concat([]string{command, lake}, period, flags)...)
	}
	out, _ := csv("patterns", "--level", "error")
	require.Equal(t, "count,first,last,pattern,example\n"+
		"1,2026-01-01T12:00:00.24Z,2026-01-01T12:00:00.24Z,card declined,card declined\n", out)
	out, messages := csv("compare", "--errors")
	require.Regexp(t, "^attribute,value,selected_share,other_share\n(.*\n)*span.name,charge card,1,", out)
	require.Contains(t, messages, "Selected: 1 span. Others: 4 spans.")
	out, _ = csv("services", "--service", "checkout", "--name", "POST /orders", "--operations", "--step", "5s")
	require.Equal(t, "service,operation,time,spans,per_second,errors,error_share,p50_ms,p95_ms,p99_ms\n"+
		"checkout,POST /orders,2026-01-01T12:00:00Z,2,0.4,0,0,100.352,303.104,303.104\n"+
		"checkout,POST /orders,2026-01-01T12:00:05Z,0,0,0,,,,\n", out)
	_, messages = csv("services", "--service", "chekout")
	require.Contains(t, messages, `"chekout" has no traces`)

	for want, call := range map[string][]string{
		"give --errors or --min-duration": {"compare"}, "choose a longer step": {"services", "--step", "1s"},
		"needs a --limit": {"logs", "-C", "1", "--limit", "0"}, "yet to come": {"logs", "-C", "1", "--follow"},
		"between the years": {"services", "--since", "1500-01-01", "--step", "36500d"},
	} {
		_, messages := expect(t, 2, "", append(call, lake)...)
		require.Contains(t, messages, want)
	}
}

func TestServicesTellsHundredsOfOperationsApartAndSaysWhenItCannot(t *testing.T) {
	lake := t.TempDir()
	var spans []string
	for i := range 500 {
		const span = `{"traceId":"%032x","spanId":"%016[1]x","name":"%[1]d","startTimeUnixNano":"1767268800000000000"}`
		spans = append(spans, fmt.Sprintf(span, i+1))
	}
	expect(t, 0, `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`, "import", lake, "-")
	for step, isTooShort := range map[string]bool{"2m": false, "1m": true} {
		_, messages := expect(t, 0, "", "services", lake, "--since", "2026-01-01", "--until", "2026-01-02",
			"--operations", "--step", step, "--limit", "1")
		require.Equal(t, isTooShort, strings.Contains(messages, "too many names"), step)
	}
}

func TestATableWithNoStatusDoesNotClaimThatNothingFailed(t *testing.T) {
	lake, config := t.TempDir(), filepath.Join(t.TempDir(), "collector.yaml")
	require.NoError(t, os.WriteFile(config, []byte("exporters: {lakehouse: {url: "+lake+", schema: pinot}}"), 0o600))
	do(t, "import", lake, shopFile, "--config", config)
	out, messages := expect(t, 0, "", "services", lake, "--since", "2026-01-01", "--format", "json")
	require.Contains(t, out, `"errors":null,"error_share":null`)
	require.Contains(t, messages, "cannot tell which have failed")
	_, messages = expect(t, 0, "", "compare", lake, "--since", "2026-01-01", "--errors")
	require.Contains(t, messages, "cannot tell which have failed")
}

func TestContextMarksTheMatchesAndPartsThePassages(t *testing.T) {
	lake := t.TempDir()
	for _, body := range strings.Fields("a b-hit c d e f-hit") {
		importLog(t, lake, body)
	}
	out := regexp.MustCompile(`  \S+Z  - +- +`).ReplaceAllString(do(t, "logs", lake, "--grep", "hit", "-C", "1"), "")
	require.Equal(t, " a\n>b-hit\n c\n--\n e\n>f-hit\n", out)
}

// Each of the explorer's answers has a command and SQL, which must find what it has found.
func TestTheExplorersRecipesGiveItsAnswers(t *testing.T) {
	lake := filepath.Join(t.TempDir(), "it's a lake")
	do(t, "import", lake, shopFile)
	const parsed = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[
		{"timeUnixNano":"1767268800000000000","severityText":"Severe"},
		{"timeUnixNano":"1767268800000000000","attributes":[{"key":"level","value":{"stringValue":"crit"}},
			{"key":"traceId","value":{"stringValue":"ABC"}}]}]}]}]}`
	expect(t, 0, parsed, "import", lake, "-")
	const outer = `"resource":{"attributes":[{"key":"tier","value":{"intValue":"9"}}]}`
	const inner = `"attributes":[{"key":"tier","value":{"stringValue":"NaN"}}]`
	expect(t, 0, `{"resourceLogs":[{`+outer+`,"scopeLogs":[{"logRecords":[
		{"timeUnixNano":"1767268800000000000",`+inner+`}]}]}]}`, "import", lake, "-")
	expect(t, 0, `{"resourceSpans":[{`+outer+`,"scopeSpans":[{"spans":[
		{"traceId":"0000000000000000000000000000000a","spanId":"000000000000000a","name":"a",`+inner+`,
			"startTimeUnixNano":"1767268800000000000","endTimeUnixNano":"1767268801000000000",
			"events":[{"attributes":[{"key":"try","value":{"doubleValue":2.5}}]}],
			"links":[{"attributes":[{"key":"a/b","value":{"boolValue":true}}]}]}]}]}]}`, "import", lake, "-")
	findsNothing := []string{`"it's; $HOME"`, "tier!=9", "tier>9"}
	address := serving(t, lake)
	for route, searches := range map[string][]string{
		"logs": {
			"", "level:error", "service:checkout declined", "*ECLIN*", `"card declined" user.id=u1`, "user.id!=u1",
			"trace:" + failedTrace, "trace:abc", `pattern:"card <_>"`, `"it's; $HOME"`,
			"tier=9", "tier=NaN", "tier<10", "tier>9", "tier!=9", "tier!=8",
		},
		"traces": {
			"status:error", `name:"POST /orders" duration>200ms`, "http.response.status_code>=500",
			"tier=9", "try=2.5", "try>2", "a/b=true",
		},
	} {
		for _, q := range searches {
			asked := url.Values{"q": {q}, "from": {"2026-01-01T00:00:00Z"}, "to": {"2026-01-02T00:00:00Z"}}
			status, body := fetch(t, http.DefaultClient, address+"/explorer/api/"+route+"?"+asked.Encode(), "")
			require.Equal(t, http.StatusOK, status, body)
			var got struct {
				Logs, Traces []any
				Command, SQL string
			}
			require.NoError(t, json.Unmarshal([]byte(body), &got))
			found := len(got.Logs) + len(got.Traces)
			require.Equal(t, slices.Contains(findsNothing, q), found == 0, q)
			words, err := exec.Command("sh", "-c", `printf '%s\n' `+got.Command).Output()
			require.NoError(t, err)
			arguments := strings.Split(strings.TrimSpace(string(words)), "\n")[1:]
			require.Equal(t, found, strings.Count(do(t, append(arguments, "--format", "json")...), "\n"), got.Command)
			require.Equal(t, found, strings.Count(do(t, "query", lake, got.SQL, "--format", "json"), "\n"), got.SQL)
		}
	}
}

const shopDay = "from=2026-01-01T00:00:00Z&to=2026-01-02T00:00:00Z"

func TestAFailingOperationIsNotCutForABusierOne(t *testing.T) {
	address := serving(t, shopLake(t))
	const route = "/explorer/api/services?operations=true&limit=1&q=service:checkout&"
	_, body := fetch(t, http.DefaultClient, address+route+shopDay, "")
	require.Contains(t, body, `"name":"charge card"`)
	require.NotContains(t, body, `"name":"POST /orders"`)
}

func TestTheSQLOfServicesCountsTheSameSpans(t *testing.T) {
	lake := shopLake(t)
	_, body := fetch(t, http.DefaultClient, serving(t, lake)+"/explorer/api/services?"+shopDay, "")
	var got struct {
		Services []struct {
			Name  string
			Total struct{ Spans, Errors int }
		}
		SQL string
	}
	require.NoError(t, json.Unmarshal([]byte(body), &got))
	rows := do(t, "query", lake, got.SQL, "--format", "csv")
	require.Len(t, got.Services, strings.Count(rows, "\n")-1)
	for _, s := range got.Services {
		require.Contains(t, rows, fmt.Sprintf("\n%s,%d,%d,", s.Name, s.Total.Spans, s.Total.Errors))
	}
}

func TestTheSQLOfTracesDescribesTheSameTraces(t *testing.T) {
	lake := shopLake(t)
	_, body := fetch(t, http.DefaultClient, serving(t, lake)+"/explorer/api/traces?q=service:checkout&"+shopDay, "")
	var got struct {
		Traces []struct {
			ID, Service, Name string
			Duration          float64
			Spans, Errors     int
		}
		SQL string
	}
	require.NoError(t, json.Unmarshal([]byte(body), &got))
	require.NotEmpty(t, got.Traces)
	want := "otel_trace_id,service,name,ms,spans,errors\n"
	for _, one := range got.Traces {
		want += fmt.Sprintf("%s,%s,%s,%v,%d,%d\n", one.ID, one.Service, one.Name, one.Duration, one.Spans, one.Errors)
	}
	require.Equal(t, want, do(t, "query", lake, "select * exclude (start) from ("+got.SQL+")", "--format", "csv"))
}
