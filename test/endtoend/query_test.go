package endtoend

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestQueryOnABucketFetchesOnlyWhatItNeedsAndOnlyOnce(t *testing.T) {
	t.Parallel()
	var threeDays bytes.Buffer
	shop := sample.NewShop(1)
	for range 3 {
		require.NoError(t, otlpfile.WriteFramed(&threeDays, shop.Next(request.Logs, 100)))
		shop.Now = shop.Now.Add(24 * time.Hour)
	}
	file := filepath.Join(t.TempDir(), "logs.pb")
	require.NoError(t, os.WriteFile(file, threeDays.Bytes(), 0o600))
	var fetched atomic.Int64
	lake := loopback.S3(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "otel_date=") {
			fetched.Add(1)
		}
		return true
	})
	lakehouse(t, "import", lake, file)

	cache := t.TempDir()
	query := func(want string, requests int64, arguments ...string) {
		fetched.Store(0)
		out := lakehouse(t, append([]string{"query", lake, "--format", "csv", "--cache-dir", cache}, arguments...)...)
		require.Equal(t, "n\n"+want+"\n", out)
		require.Equal(t, requests, fetched.Load(), arguments)
	}
	query("300", 0, "select count(*) as n from logs")
	query("100", 1, "select count(otel_body) as n from logs", "--since", "2026-01-03")
	query("200", 1, "select count(otel_body) as n from logs where otel_date > '2026-01-01'")
	query("300", 1, "select count(otel_body) as n from logs", "--cache-size", "1KiB")
}

func TestQueryJoinsFilesOfABucket(t *testing.T) {
	t.Parallel()
	url, lake := loopback.S3(t, nil), t.TempDir()
	lakehouse(t, "import", lake, "../../testdata/shop.jsonl")
	lakehouse(t, "import", url, "../../testdata/shop.jsonl")
	bucket, err := new(connect.Cache).Open(t.Context(), url)
	require.NoError(t, err)
	orders, err := os.ReadFile("../../testdata/transactions.csv")
	require.NoError(t, err)
	require.NoError(t, bucket.Put(t.Context(), "orders.csv", store.Bytes(orders)))
	under := func(key string) string { return strings.Replace(url, "?", "/"+key+"?", 1) }

	out := lakehouse(t, "query", lake, "--format", "csv", "--cache-dir", t.TempDir(),
		"--attach", "orders="+under("orders.csv"), "--attach", "spans="+under("traces"),
		"--attach", "plain="+under("logs/"+tabletest.Open(t, bucket, "logs").Files[0].Key),
		`select count(distinct order_id) as n from orders where trace_id in (select otel_trace_id from logs)
		and trace_id in (select otel_trace_id from spans)
		and trace_id in (select otel_trace_id from plain where otel_severity_number >= 17)`)
	require.Equal(t, "n\n2\n", out)
}
