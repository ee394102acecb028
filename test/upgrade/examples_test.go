package upgrade

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const secret = "0123456789abcdef0123456789abcdef"

// Each example runs as it is, but for its addresses and folders.
func TestEachEarlierExampleStoresWhatItIsSent(t *testing.T) {
	earlier, _ := builds(t)
	examples, _ := filepath.Glob(earlier.path("examples/*.yaml"))
	require.NotEmpty(t, examples)
	for _, example := range examples {
		t.Run(filepath.Base(example), func(t *testing.T) {
			_, today := builds(t)
			lake := t.TempDir()
			c := exampleCollector(t, example, lake)
			body, _ := distro.NumberedLogs("a").Proto()
			switch {
			case distro.Section(c.Config, "receivers", "kafka") != nil:
				fillKafka(t, c, body)
				today.start(c)
			case distro.Section(c.Config, "receivers", "file_log") != nil:
				fillFile(t, c)
				today.start(c)
			case distro.Section(c.Config, "extensions", "lakehouse_streams") != nil:
				today.start(c)
				require.NoError(t, c.Post("/otlp/shop/web/"+secret+"/v1/logs", body))
			default:
				today.start(c)
				require.NoError(t, c.Post("/v1/logs", body))
			}
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				logs, err := distro.Answer(t.Context(), today.path("bin/lakehouse"), lake, "select count(*) from logs")
				require.NoError(c, err)
				require.Equal(c, "10", logs)
			}, time.Minute, 200*time.Millisecond)
			require.NoError(t, c.Stop())
			today.requireOnce(lake, 1)
		})
	}
}

func exampleCollector(t *testing.T, example, lake string) *distro.Collector {
	t.Setenv("WEB_SECRET", secret)
	c := distro.New(t.TempDir(), "lakehouse", nil)
	var err error
	c.Config, err = distro.ReadConfig(example)
	require.NoError(t, err)
	c.Set(lake, "exporters", "lakehouse", "url")
	c.Set(t.TempDir(), "exporters", "lakehouse", "journal", "directory")
	c.Set("200ms", "exporters", "lakehouse", "commit", "interval")
	c.Set(settings{"level": "none"}, "service", "telemetry", "metrics")
	c.Set(c.HTTP, "receivers", "otlp", "protocols", "http", "endpoint")
	move := func(address string, path ...string) {
		if section := distro.Section(c.Config, path...); section != nil {
			section["endpoint"] = address
		}
	}
	move(c.GRPC, "receivers", "otlp", "protocols", "grpc")
	move(distro.FreeAddress(), "extensions", "health_check")
	move(distro.FreeAddress(), "exporters", "lakehouse", "status")
	if catalog := distro.Section(c.Config, "exporters", "lakehouse", "iceberg", "catalog"); catalog != nil {
		// No example may reach a real catalog, such as Glue. The lake must be written whatever its catalog answers.
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		catalog["uri"] = server.URL
		t.Setenv("AWS_REGION", "us-east-1")
		loopback.UseDummyAWSCredentials(t)
	}
	if distro.Section(c.Config, "exporters", "otlp_grpc/backend") != nil {
		backend := distro.New(t.TempDir(), "nop", settings{})
		t.Cleanup(backend.Kill)
		require.NoError(t, backend.Start())
		t.Setenv("BACKEND_ENDPOINT", "http://"+backend.GRPC)
	}
	return c
}

// fillFile points the collector at a new file of ten lines, and at a new folder for its offsets.
func fillFile(t *testing.T, c *distro.Collector) {
	var lines string
	for i := range 10 {
		lines += fmt.Sprintln("line", i)
	}
	c.Set([]string{write(t, "app.log", lines)}, "receivers", "file_log", "include")
	c.Set(t.TempDir(), "extensions", "file_storage", "directory")
	c.Flags = []string{"--feature-gates", "stanza.synchronousLogEmitter"} // as the example's comment says
	// Start knows that a collector is ready by its OTLP receiver.
	c.Set([]string{"otlp", "file_log"}, "service", "pipelines", "logs", "receivers")
}

// fillKafka points the collector at a new broker that holds one message.
func fillKafka(t *testing.T, c *distro.Collector, message []byte) {
	brokers := loopback.FakeKafka(t, 1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	require.NoError(t, err)
	defer producer.Close()
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "otlp_logs", Value: message}).FirstErr())
	for _, name := range []string{"kafka", "kafka/json"} {
		c.Set(brokers, "receivers", name, "brokers")
	}
	// Start knows that a collector is ready by its OTLP receiver.
	c.Set([]string{"otlp", "kafka", "kafka/json"}, "service", "pipelines", "logs", "receivers")
}
