package endtoend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestAConsumerGroupLosesNothingWhenACollectorIsKilled(t *testing.T) {
	brokers := loopback.FakeKafka(t, 4)
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers...),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	defer producer.Close()
	sent := 0
	produce := func() {
		for range 20 {
			binary, _ := distro.NumberedLogs(fmt.Sprint(sent)).Proto()
			text, _ := distro.NumberedLogs(fmt.Sprint(sent + 1)).JSON()
			records := []*kgo.Record{{Topic: "otlp_logs", Value: binary}, {Topic: "otlp_logs_json", Value: text}}
			require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
			sent += 2
		}
	}

	lake := t.TempDir()
	members := []member{startMember(t, lake, brokers), startMember(t, lake, brokers)}
	for _, m := range members {
		m.awaitRecords(t, produce)
	}
	produce()
	members[0].Kill()
	produce()
	// What the dead collector had acknowledged is in its journal; the rest moves to the other.
	lakehouse(t, "drain", "--config", members[0].ConfigFile())
	eventually(t, func() bool {
		return answer(t, lake, "select count(distinct otel_body) from logs") == fmt.Sprint(10*sent)
	})
	require.NoError(t, members[1].Stop())
}

// The receiver cancels the messages that it has in hand whenever it gives a partition up.
func TestCollectorsJoinAndLeaveAConsumerGroupWithoutDoubles(t *testing.T) {
	brokers := loopback.FakeKafka(t, 8)
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	defer producer.Close()
	sent := 0
	produce := func() {
		var records []*kgo.Record
		for range 400 {
			message, _ := distro.NumberedLogs(fmt.Sprint(sent)).Proto()
			records = append(records, &kgo.Record{Topic: "otlp_logs", Value: message})
			sent++
		}
		require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	lake := t.TempDir()
	join := func() *distro.Collector {
		m := startMember(t, lake, brokers)
		m.awaitRecords(t, produce)
		return m.Collector
	}

	staying := join()
	for range 2 {
		leaving := join()
		produce()
		require.NoError(t, leaving.Stop())
	}
	eventually(t, func() bool {
		return answer(t, lake, "select count(distinct otel_body) from logs") == fmt.Sprint(10*sent)
	})
	require.NoError(t, staying.Stop())
	require.Equal(t, fmt.Sprint(10*sent), answer(t, lake, "select count(*) from logs"))
}

// member is a collector in the example's consumer groups.
type member struct {
	*distro.Collector
	page string
}

func startMember(t *testing.T, lake string, brokers []string) member {
	page := distro.FreeAddress()
	c := collector(t, settings{
		"url": lake, "commit": settings{"interval": "200ms"}, "journal": settings{"directory": t.TempDir()},
		"status": settings{"endpoint": page},
	})
	useKafkaExample(t, c, brokers)
	require.NoError(t, c.Start())
	return member{c, page}
}

// awaitRecords produces messages until the member has been given a partition, and has stored some.
func (m member) awaitRecords(t *testing.T, produce func()) {
	eventually(t, func() bool {
		var tables []struct{ Imported struct{ Records int } }
		produce()
		return getJSON(t, "http://"+m.page+"/api/tables", &tables) && tables[0].Imported.Records > 0
	})
}

// useKafkaExample adds the receivers of examples/kafka.yaml, pointed at the test's brokers.
func useKafkaExample(t *testing.T, c *distro.Collector, brokers []string) {
	example, err := distro.ReadConfig("../../examples/kafka.yaml")
	require.NoError(t, err)
	names := []string{"otlp"}
	for name := range distro.Section(example, "receivers") {
		receiver := distro.Section(example, "receivers", name)
		require.True(t, strings.HasPrefix(name, "kafka"))
		receiver["brokers"] = brokers
		receiver["session_timeout"] = "6s"
		receiver["heartbeat_interval"] = "500ms"
		c.Set(receiver, "receivers", name)
		names = append(names, name)
	}
	c.Set(names, "service", "pipelines", "logs", "receivers")
}
