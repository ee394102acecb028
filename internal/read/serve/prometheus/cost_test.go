package prometheus_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExpressionThatCannotFitIsRefusedUnread(t *testing.T) {
	lake := shop(t)
	doubling := "queue"
	for range 40 {
		doubling = `label_replace(` + doubling + `, "job", "$1$1", "job", "(.*)")`
	}
	joined := `label_join(queue, "job", ""` + strings.Repeat(`, "job"`, 200) + ")"
	for query, want := range map[string]string{
		"max_over_time(vector(1)[30d:1ms])":                                     "subquery of 2,592,000,000 steps",
		"max_over_time(max_over_time(vector(1)[1s:1ms])[1d:1h])":                "--max-samples",
		"max_over_time(max_over_time(vector(1)[7d:1s])[7d:1s])":                 "too many windows",
		"max_over_time(quantile_over_time(1, (vector(time())[1d:1s]))[1d:15s])": "too many windows",
		doubling: "over a MiB of labels",
		strings.Replace(joined, "queue", joined, 1): "over a MiB of labels",
	} {
		status, body := lake.Do(lake.Request(v1+"query", "query", query, "time", noon))
		require.GreaterOrEqual(t, status, http.StatusBadRequest)
		require.Contains(t, body, want)
	}
	require.Contains(t, lake.Get(http.StatusUnprocessableEntity, v1+"query_range",
		"query", "max_over_time(queue[1s:1ms])", "start", noon, "end", noon+86_400, "step", 3600), "--max-samples")
	lake.Get(http.StatusOK, v1+"query", "query", `max_over_time(`+joined+`[30d:1m])`, "time", noon)
}

func TestMatchersThatWouldCompileToAGigabyteAreRefused(t *testing.T) {
	lake, huge := shop(t), `queue{a=~"`+strings.Repeat(".{999}", 3000)+`"}`
	for route, parameter := range map[string]string{
		"query": "query", "query_exemplars": "query", "series": "match[]", "rules": "match[]",
	} {
		require.Contains(t, lake.Get(http.StatusBadRequest, v1+route, parameter, huge), "too large")
	}
	lake.Get(http.StatusOK, v1+"query", "query", `queue{a=~"[0-9a-f]{32}|`+strings.Repeat("pod-1|", 5000)+`"}`)
}
