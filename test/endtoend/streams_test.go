package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// withStreamsTable returns a collector whose table takes shop/web, and which also has a receiver that is open to all.
func withStreamsTable(t *testing.T, lake string) (c *distro.Collector, openAddress string) {
	c = collector(t, settings{
		"url": lake, "tables": []any{settings{"name": "logs", "streams": []string{"shop/web"}}},
		"envelope": settings{"site_id": settings{"header": "x-site"}},
	})
	withStreams(c)
	openAddress = distro.FreeAddress()
	c.Set(settings{"endpoint": openAddress, "include_metadata": true}, "receivers", "otlp/open", "protocols", "http")
	c.Set(true, "receivers", "otlp", "protocols", "http", "include_metadata")
	c.Set(true, "receivers", "otlp", "protocols", "grpc", "include_metadata")
	c.Set([]string{"otlp", "otlp/open"}, "service", "pipelines", "logs", "receivers")
	return c, openAddress
}

func withBatch(c *distro.Collector, keys ...string) {
	c.Set(settings{"metadata_keys": keys}, "processors", "batch")
	c.Set([]string{"batch"}, "service", "pipelines", "logs", "processors")
}

func TestAStreamPassesBatchesAndQueuesButCannotBeForged(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*distro.Collector){
		"processor": func(c *distro.Collector) { withBatch(c, "lakehouse_stream", "x-site") },
		"batching queue": func(c *distro.Collector) {
			c.Set(settings{"batch": settings{"flush_timeout": "1h"}}, "exporters", "lakehouse", "sending_queue")
		},
		"stored queue": func(c *distro.Collector) {
			c.Set(t.TempDir(), "extensions", "file_storage", "directory")
			c.Set([]string{"lakehouse_streams", "file_storage"}, "service", "extensions")
			c.Set(settings{"storage": "file_storage"}, "exporters", "lakehouse", "sending_queue")
		},
	} {
		lake := t.TempDir()
		c, open := withStreamsTable(t, lake)
		c.Set("100ms", "exporters", "lakehouse", "commit", "interval")
		change(c)
		require.NoError(t, c.Start())
		forged, _ := distro.NumberedLogs("forged").JSON()
		eventually(t, func() bool { return distro.Listening(open) }) // The receivers start in any order.
		status, _ := call(t, "POST", "http://"+open+"/v1/logs", string(forged), "Content-Type", "application/json",
			"lakehouse_stream", "/shop/web/w1", "lakehouse_queued_stream", "shop/web/w1")
		require.Equal(t, 200, status)
		require.NoError(t, sendTo(t, "http://"+c.HTTP, secret, distro.NumberedLogs("http")))
		require.NoError(t, sendTo(t, "grpc://"+c.GRPC, secret, distro.NumberedLogs("grpc")))
		if name == "stored queue" { // A stop would leave the rest in it.
			eventually(t, func() bool {
				count, _ := distro.Answer(t.Context(), distro.Program("lakehouse"), lake, "select count(*) from logs")
				return count == "20" && strings.Contains(c.Log(), "No table takes")
			})
		}
		require.NoError(t, c.Stop())

		const sql = "select stream_name, workspace_id, site_id, count(*) from logs group by all"
		require.Equal(t, "web,w1,brno,20", answer(t, lake, sql), name)
		require.Contains(t, c.Log(), "No table takes some records", name)
		require.Contains(t, c.Log(), "a signal that no table takes", name)
	}
}

func TestATableThatWouldMissItsStreamsStopsTheStart(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*distro.Collector){
		"give it metadata_keys: [lakehouse_stream]": func(c *distro.Collector) { withBatch(c) },
		"no pipeline brings it records": func(c *distro.Collector) {
			c.Set([]string{"otlp/open"}, "service", "pipelines", "logs", "receivers")
		},
		`lists none of ["shop/wbe"]`: func(c *distro.Collector) {
			c.Set([]any{settings{"name": "logs", "streams": []string{"shop/wbe"}}}, "exporters", "lakehouse", "tables")
		},
		"no lakehouse_streams extension is running": func(c *distro.Collector) {
			c.Set([]string{}, "service", "extensions")
			c.Set(settings{"http": settings{"endpoint": c.HTTP}}, "receivers", "otlp", "protocols")
		},
	} {
		c, _ := withStreamsTable(t, t.TempDir())
		change(c)
		require.ErrorContains(t, c.Start(), want)
	}
}

func TestASecretInAPathNeverReachesTheCollectorsOwnSpans(t *testing.T) {
	t.Parallel()
	c := collector(t, settings{"url": t.TempDir()})
	withStreams(c)
	toConsole := settings{"simple": settings{"exporter": settings{"console": settings{}}}}
	c.Set([]any{toConsole}, "service", "telemetry", "traces", "processors")
	require.NoError(t, c.Start())
	for _, path := range []string{"/otlp/shop/web/" + secret + "/v1/logs", "/" + secret + "/v1/logs"} {
		status, _ := call(t, "POST", "http://"+c.HTTP+path, "{}", "Content-Encoding", "unknown")
		require.Equal(t, 400, status)
	}
	require.NoError(t, c.Stop())
	log, err := os.ReadFile(filepath.Join(filepath.Dir(c.ConfigFile()), "collector.log"))
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(log), `"url.path"`))
	require.NotContains(t, string(log), secret)
}
