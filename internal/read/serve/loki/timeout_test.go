package loki_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// To try the filter on all these lines, which are one batch, takes minutes.
func TestASlowLineFilterEndsAtTheTimeout(t *testing.T) {
	at := servetest.Scope(request.Logs, map[string]any{"service.name": "cart"})
	for i := range 4000 {
		at.AppendEmpty()
		at.Log.SetTimestamp(servetest.After(time.Duration(i)))
		at.Log.Body().SetStr(fmt.Sprint(i, strings.Repeat("a", 500)))
	}
	lake := servetest.New(t, at.Request)
	lake.Config.Limits.Time = 200 * time.Millisecond
	slow := `"` + strings.Repeat("(?:.?){999}", 4) + `\\s"`
	start, end := servetest.Noon.Add(-time.Hour).Unix(), servetest.Noon.Add(time.Hour).Unix()
	for _, query := range []string{`{} |~ ` + slow, `{} !~ ` + slow, `sum(count_over_time({} |~ ` + slow + `[1h]))`} {
		began := time.Now()
		refusal := lake.Get(http.StatusUnprocessableEntity, "/loki/api/v1/query_range",
			"query", query, "start", start, "end", end)
		require.Contains(t, refusal, "--timeout")
		require.Less(t, time.Since(began), 15*time.Second, query)
	}
}
