package loopback

import (
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// KafkaExample returns a part of examples/kafka.yaml, with the receivers pointed at a test's brokers.
// It is for tests in a folder of test/.
func KafkaExample(t testing.TB, brokers []string, path ...string) distro.Settings {
	example, err := distro.ReadConfig(filepath.Join("..", "..", "examples", "kafka.yaml"))
	require.NoError(t, err)
	for name := range distro.Section(example, "receivers") {
		distro.Section(example, "receivers", name)["brokers"] = brokers
	}
	return distro.Section(example, path...)
}

// Member is a collector that takes logs from Kafka as examples/kafka.yaml does.
type Member struct {
	*distro.Collector
	metrics string
}

// NewMember returns a collector with the example's exporter and some of its receivers. It is not started yet.
func NewMember(t testing.TB, brokers []string, lake, ack string, receivers ...string) Member {
	c := distro.New(t.TempDir(), "lakehouse", KafkaExample(t, brokers, "exporters", "lakehouse"))
	c.Set(lake, "exporters", "lakehouse", "url")
	c.Set(ack, "exporters", "lakehouse", "ack")
	if ack == "journal" {
		c.Set(t.TempDir(), "exporters", "lakehouse", "journal", "directory")
		delete(distro.Section(c.Config, "exporters", "lakehouse"), "commit") // as the example's comment says
	}
	for _, name := range receivers {
		c.Set(KafkaExample(t, brokers, "receivers", name), "receivers", name)
	}
	// Start knows that a collector is ready by its OTLP receiver.
	c.Set(append([]string{"otlp"}, receivers...), "service", "pipelines", "logs", "receivers")
	t.Cleanup(c.Kill)
	return Member{c, c.ServeMetrics()}
}

// Committed returns how many records the member has put in the lake since it started.
func (m Member) Committed(t require.TestingT) int {
	return m.Count(t, "otelcol_lakehouse_committed_records")
}

// Duplicates returns how many records the member has left out since it started, because they came again.
func (m Member) Duplicates(t require.TestingT) int {
	return m.Count(t, "otelcol_lakehouse_duplicate_records")
}

// Count adds up the series of one of the member's own metrics.
func (m Member) Count(t require.TestingT, metric string) (total int) {
	response, err := http.Get(m.metrics)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, metric+"{") {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			require.NoError(t, err)
			total += int(value)
		}
	}
	return total
}
