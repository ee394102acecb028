package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const (
	backlogLogs = 2_000_000
	// longestRun ends a case that would take hours over the whole backlog.
	longestRun = 20 * time.Second
)

// BenchmarkBacklog has one collector work off a topic, with the example's receiver and with one that hands over
// a partition's messages one at a time.
func BenchmarkBacklog(b *testing.B) {
	s := startServers(b)
	groups := 0
	for _, perMessage := range []int{10, 500} {
		topic := fmt.Sprint("backlog-", perMessage)
		s.fill(b, topic, perMessage)
		for _, ack := range []string{"commit", "journal"} {
			for _, receiver := range []string{"example", "one at a time"} {
				b.Run(fmt.Sprintf("%d logs a message/ack %s/%s", perMessage, ack, receiver), func(b *testing.B) {
					for b.Loop() {
						groups++
						m := s.newMember(b, topic, fmt.Sprint("group-", groups), ack)
						if receiver == "one at a time" {
							delete(distro.Section(m.Config, "receivers", "kafka"), "partition_processing")
						}
						workOff(b, m)
					}
				})
			}
		}
	}
}

func (s servers) fill(b *testing.B, topic string, perMessage int) {
	s.createTopic(b, topic)
	shop := sample.NewShop(1)
	for range backlogLogs / perMessage {
		value, err := shop.Next(request.Logs, perMessage).Proto()
		require.NoError(b, err)
		s.client.Produce(b.Context(), &kgo.Record{Topic: topic, Value: value}, func(_ *kgo.Record, err error) {
			assert.NoError(b, err)
		})
	}
	require.NoError(b, s.client.Flush(b.Context()))
}

// workOff reports how fast logs are acknowledged, from when the first one reaches the exporter.
func workOff(b *testing.B, m loopback.Member) {
	require.NoError(b, m.Start())
	defer m.Kill()
	eventually(b, func(c *assert.CollectT) {
		require.Positive(c, m.Count(c, "otelcol_lakehouse_waiting_records")+m.Committed(c))
	})
	began := time.Now()
	for m.Count(b, "otelcol_receiver_accepted_log_records") < backlogLogs && time.Since(began) < longestRun {
		time.Sleep(100 * time.Millisecond)
	}
	acknowledged, took := m.Count(b, "otelcol_receiver_accepted_log_records"), time.Since(began)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(acknowledged)/took.Seconds(), "logs/s")
	b.ReportMetric(distro.PeakMiB(m.Command.Process.Pid), "peak-MiB")
}
