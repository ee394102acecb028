package kafka

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const (
	topic, group      = "otlp_logs", "lakehouse" // as in examples/kafka.yaml
	partitions        = 6
	messagesPerSecond = 300
	logsPerMessage    = 10 // as distro.NumberedLogs makes
)

func TestThreeCollectorsLoseNothingWhenOneIsKilled(t *testing.T) {
	broker := loopback.Kafka(t)
	lake := loopback.SeaweedFS(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(t.Context(), partitions, 1, nil, topic)
	require.NoError(t, err)

	var collectors []*distro.Collector
	for range 3 {
		collectors = append(collectors, startCollector(t, broker, lake))
	}
	waitForMembers(t, admin, 3)
	stopProducing := produce(t, client)
	// Kill one in mid-stream, after several commits to the table.
	eventually(t, func(c *assert.CollectT) {
		require.GreaterOrEqual(c, loopback.Acknowledged(c, admin, group), int64(10*messagesPerSecond))
	})
	killed := time.Now()
	collectors[0].Kill()
	waitForMembers(t, admin, 2)
	takeover := time.Since(killed)
	messages := stopProducing()
	eventually(t, func(c *assert.CollectT) {
		require.EqualValues(c, messages, loopback.Acknowledged(c, admin, group))
	})
	require.NoError(t, collectors[1].Stop())
	require.NoError(t, collectors[2].Stop())

	// What the dead collector had acknowledged to Kafka, but not committed, is only in its journal.
	sent := messages * logsPerMessage
	_, distinctBeforeDrain := countLogs(t, lake)
	lakehouse(t, "drain", "--config", collectors[0].ConfigFile())
	rows, distinct := countLogs(t, lake)
	require.Equal(t, sent, distinct)
	lakehouse(t, "verify", lake)
	t.Logf("%d logs sent, %d lost, %d stored twice; %d waited in the dead journal; takeover after %s",
		sent, sent-distinct, rows-distinct, sent-distinctBeforeDrain, takeover.Round(100*time.Millisecond))

	t.Run("spark", func(t *testing.T) {
		require.Equal(t, fmt.Sprint("shop,", rows), sparkAnswer(t, lake))
	})
}

// startCollector runs the receiver and the exporter of examples/kafka.yaml, against the test's servers.
func startCollector(t *testing.T, broker, lake string) *distro.Collector {
	example, err := distro.ReadConfig("../../examples/kafka.yaml")
	require.NoError(t, err)
	c := distro.New(t.TempDir(), "lakehouse", distro.Section(example, "exporters", "lakehouse"))
	c.Set(lake, "exporters", "lakehouse", "url")
	c.Set(t.TempDir(), "exporters", "lakehouse", "journal", "directory")
	c.Set("2s", "exporters", "lakehouse", "commit", "interval")
	c.Set(distro.Section(example, "receivers", "kafka"), "receivers", "kafka")
	c.Set([]string{broker}, "receivers", "kafka", "brokers")
	c.Set([]string{"otlp", "kafka"}, "service", "pipelines", "logs", "receivers")
	t.Cleanup(c.Kill)
	require.NoError(t, c.Start())
	return c
}

// produce sends messages at a steady rate. The function that it returns stops it, and tells how many were sent.
func produce(t *testing.T, client *kgo.Client) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	sent := 0
	running.Go(func() {
		began := time.Now()
		ticks := time.Tick(10 * time.Millisecond)
		for ctx.Err() == nil {
			var due []*kgo.Record
			for ; sent < int(time.Since(began).Seconds()*messagesPerSecond); sent++ {
				due = append(due, message(sent))
			}
			assert.NoError(t, client.ProduceSync(t.Context(), due...).FirstErr())
			<-ticks
		}
	})
	stop = func() int {
		cancel()
		running.Wait()
		return sent
	}
	t.Cleanup(func() { stop() })
	return stop
}

// message holds logs whose bodies no other message has.
func message(number int) *kgo.Record {
	value, _ := distro.NumberedLogs(fmt.Sprint(number)).Proto()
	return &kgo.Record{Topic: topic, Value: value}
}

// waitForMembers returns once the group has that many members, and they share all partitions evenly.
func waitForMembers(t *testing.T, admin *kadm.Client, members int) {
	eventually(t, func(c *assert.CollectT) {
		groups, err := admin.DescribeGroups(t.Context(), group)
		require.NoError(c, err)
		require.Len(c, groups[group].Members, members)
		for _, member := range groups[group].Members {
			assigned, ok := member.Assigned.AsConsumer()
			require.True(c, ok)
			require.Len(c, assigned.Topics, 1)
			require.Len(c, assigned.Topics[0].Partitions, partitions/members)
		}
	})
}

func countLogs(t *testing.T, lake string) (rows, distinct int) {
	const sql = "select count(*), count(distinct otel_body) from logs"
	answer, err := distro.Answer(t.Context(), distro.Program("lakehouse"), lake, sql)
	require.NoError(t, err)
	_, err = fmt.Sscanf(answer, "%d,%d", &rows, &distinct)
	require.NoError(t, err)
	return rows, distinct
}

func lakehouse(t *testing.T, arguments ...string) string {
	t.Helper()
	out, err := distro.Lakehouse(t.Context(), arguments...)
	require.NoError(t, err)
	return out
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 100*time.Millisecond)
}
