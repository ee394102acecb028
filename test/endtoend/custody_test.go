package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestACollectorLosesNothingWhileItsBucketIsPurgedAndPromoted(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"delta", "hive"} {
		lake, cache := loopback.S3(t, nil), t.TempDir()
		c := collector(t, settings{
			"url": lake, "format": format, "ack": "commit", "commit": settings{"interval": "1s", "records": 1},
			"upkeep": settings{"enabled": false},
		})
		require.NoError(t, c.Start())
		address := "http://" + c.HTTP
		require.NoError(t, sendTo(t, address, "", rowstest.Logs("0 n=0", "gone user.id=42")))
		require.Contains(t, lakehouse(t, "query", lake, "select otel_body from logs", "--cache-dir", cache), "gone")
		cached := func() []string {
			pieces, _ := filepath.Glob(cache + "/files/*/*")
			return pieces
		}
		require.NotEmpty(t, cached())

		var sender sync.WaitGroup
		var done atomic.Bool
		sent := 1
		sender.Go(func() {
			for ; !done.Load(); sent++ {
				assert.NoError(t, sendTo(t, address, "", rowstest.Logs(fmt.Sprintf("%d n=%d", sent, sent))))
			}
		})
		stop := func() { done.Store(true); sender.Wait() }
		t.Cleanup(stop)
		config := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(config, []byte("exporters: {lakehouse: {promote: [attribute: n]}}"), 0o600))
		lakehouse(t, "delete", lake, "--attr", "user.id=42", "--purge", "--yes", "--cache-dir", cache)
		require.Empty(t, cached())
		lakehouse(t, "promote", lake, "--config", config)
		stop()
		require.NoError(t, sendTo(t, address, "", rowstest.Logs("last n=last")))
		lakehouse(t, "promote", lake, "--config", config)

		want := strconv.Itoa(sent + 1)
		const counts = "select count(*), count(distinct n) filter (n = otel_body) from logs"
		require.Equal(t, want+","+want, answer(t, lake, counts))
		lakehouse(t, "verify", lake)
	}
}
