package loki_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// timings has a file for each of three minutes. The last has a line that is no JSON, and one whose time is no number.
func timings(t *testing.T) *servetest.Lake {
	lake := servetest.New(t)
	for minute := range 3 {
		at := servetest.Scope(request.Logs, attributes{"service.name": "web"})
		for i := range 4 {
			line := fmt.Sprintf(`{"route": "/%d", "ms": %d}`, i%2, 10*minute+i)
			add(at, time.Duration(60*minute+i+1)*time.Second, line, attributes{"size": i / 2})
		}
		if minute == 2 {
			add(at, 150*time.Second, "plain", nil)
			add(at, 151*time.Second, `{"ms": "slow"}`, nil)
		}
		lake.Commit(at.Request)
	}
	return lake
}

func TestMetricsByStep(t *testing.T) {
	lake := timings(t)
	const ms, count = `{} | json | unwrap ms | __error__="" [1m]`, `sum(count_over_time({}[1m]))`
	for query, want := range map[string]map[string]string{
		`max by (route) (max_over_time(` + ms + `))`: {"[route:/0]": "2 12 22", "[route:/1]": "3 13 23"},
		`first_over_time(` + ms + `) by ()`:          {"[]": "0 10 20"},
		`sum(sum_over_time(` + ms + `))`:             {"[]": "6 46 86"},
		`sum(sum_over_time({} | unwrap size [1m]))`:  {"[]": "2 2 2"},
		`count(avg_over_time(` + ms + `))`:           {"[]": "4 4 4"},
		`sum(count_over_time({}[1m] offset 1m))`:     {"[]": "4 4"},
		`sum(count_over_time({}[1m] offset -2m))`:    {"[]": "4 6"},
		count + ` > 4 or vector(0)`:                  {"[]": "0 0 0 6"},
		`absent_over_time({service_name="web"}[1m])`: {"[service_name:web]": "1"},
		`2 > 1`: {"[]": "1 1 1 1"},
		`sum(bytes_over_time({} | line_format "ab" [1m]))`: {"[]": "8 8 12"},

		`sum by (m) (count_over_time({} | label_format m="{{__timestamp__.Minute}}" [2m]))`: {
			"[m:0]": "4 4", "[m:1]": "4 4", "[m:2]": "6",
		},
		`sum by (__error__) (count_over_time({} | json [1m]))`:  {"[]": "4 4 5", "[__error__:JSONParserErr]": "1"},
		`sum(count_over_time({} | json | __error__!="" [1m]))`:  {"[]": "1"},
		`sum(count_over_time({} | json | drop __error__ [1m]))`: {"[]": "4 4 6"},
	} {
		for range 2 { // The second may go by what is remembered.
			require.Equal(t, want, lake.Series(v1+"query_range", during("query", query, "step", 60)...), query)
		}
	}
	for query, want := range map[string]string{
		`sum(count_over_time({} | json [1m]))`:                          `JSONParserErr for the line "plain"`,
		`sum(sum_over_time({} | json | __error__="" | unwrap ms [1m]))`: `SampleExtractionErr for the line`,
		`sum(rate({} | label_format a="{{div 1 0}}" [1m]))`:             "TemplateFormatErr since division by zero",
	} {
		for range 2 {
			body := lake.Get(http.StatusBadRequest, v1+"query_range", during("query", query, "step", 60)...)
			require.Contains(t, body, want)
		}
	}
}

func TestAnInstantQueryKeepsItsOrderAndItsType(t *testing.T) {
	lake, at := timings(t), noon.Add(time.Minute+time.Millisecond)
	body := lake.Get(http.StatusOK, v1+"query", "time", at.UnixNano(),
		"query", `sort_desc(sum by (route) (sum_over_time({} | json | unwrap ms [1m])))`)
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "vector", "result": [
		{"metric": {"route": "/1"}, "value": [1772366460.001, "4"]},
		{"metric": {"route": "/0"}, "value": [1772366460.001, "2"]}]}}`, body)
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "scalar", "result": [1772366460.001, "2"]}}`,
		lake.Get(http.StatusOK, v1+"query", "time", at.UnixNano(), "query", "1 + 1"))
}

func TestADashboardsRefreshReadsNoFileTwice(t *testing.T) {
	lake := timings(t)
	ask := func(window string) map[string]string {
		query := `sum by (route) (count_over_time({} | json | __error__="" [` + window + `]))`
		return lake.Series(v1+"query", "query", query, "time", noon.Add(time.Hour).Unix())
	}
	first := ask("2h")
	require.Equal(t, map[string]string{"[]": "1", "[route:/0]": "6", "[route:/1]": "6"}, first)
	before := lake.Get(http.StatusOK, "/metrics")
	require.Equal(t, first, ask("3h"))
	rowsRead := regexp.MustCompile(`(?m)^\w+rows\w+\{api="loki".*`).FindString
	require.NotEmpty(t, rowsRead(before))
	require.Equal(t, rowsRead(before), rowsRead(lake.Get(http.StatusOK, "/metrics")))
}

func TestManySeriesTakeRoomOnlyForTheirPoints(t *testing.T) {
	at := servetest.Scope(request.Logs, nil)
	for i := range 1000 {
		add(at, time.Duration(i)*100*time.Millisecond+1, "paid", attributes{"order": i})
	}
	ask := func(status int, query string) string {
		lake := servetest.New(t, at.Request)
		lake.Config.Limits.Samples, lake.Config.Limits.Memory = 20_000, 1<<20
		return lake.Get(status, v1+"query_range", during("query", query, "step", 1)...)
	}
	require.Equal(t, 100, strings.Count(ask(http.StatusOK, `count(count_over_time({}[1s]) * 2)`), `"10"`))
	require.Contains(t, ask(http.StatusUnprocessableEntity, `count_over_time({}[1m])`), "--max-samples")
	require.Contains(t, ask(http.StatusUnprocessableEntity, `rate({} | label_format a="{{repeat 9999 .order}}" [1s])`),
		"--max-memory")
	doubled := strings.Repeat("label_replace(", 60) + `rate({}[1s])` +
		strings.Repeat(`, "order", "$1$1", "order", "(.*)")`, 60)
	require.Contains(t, ask(http.StatusUnprocessableEntity, doubled), "--max-memory")
}
