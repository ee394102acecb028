package endtoend

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// neverInTime is an autocommit.interval with which Kafka delivers again all that a killed collector had.
const neverInTime = "1h"

func TestAConsumerGroupLosesAndDoublesNothingWhenACollectorIsKilled(t *testing.T) {
	t.Parallel()
	eachAck(t, func(t *testing.T, ack string) {
		g := newGroup(t, t.TempDir(), ack, 4)
		produce := func() {
			g.produce("otlp_logs", 20)
			g.produce("otlp_logs_json", 20)
		}
		dying, staying := g.member("kafka", "kafka/json"), g.member("kafka", "kafka/json")
		for _, receiver := range []string{"kafka", "kafka/json"} {
			dying.Set(neverInTime, "receivers", receiver, "autocommit", "interval")
		}
		g.join(staying, produce)
		g.join(dying, produce)
		produce()
		dying.Kill()
		produce()
		g.awaitOffsets("lakehouse", "lakehouse-json")
		eventually(t, func() bool { return staying.Duplicates(t) > 0 })
		require.NoError(t, staying.Stop())
		if ack == "journal" {
			lakehouse(t, "drain", "--config", dying.ConfigFile())
		}
		g.requireEachLogOnce()
	})
}

// The receiver cancels the messages that it has in hand whenever it gives a partition up.
func TestCollectorsJoinAndLeaveAConsumerGroupWithoutDoubles(t *testing.T) {
	t.Parallel()
	eachAck(t, func(t *testing.T, ack string) {
		g := newGroup(t, t.TempDir(), ack, 8)
		produce := func() { g.produce("otlp_logs", 400) }
		staying := g.member("kafka")
		g.join(staying, produce)
		for range 2 {
			leaving := g.member("kafka")
			g.join(leaving, produce)
			produce()
			require.NoError(t, leaving.Stop())
		}
		g.awaitOffsets("lakehouse")
		require.NoError(t, staying.Stop())
		g.requireEachLogOnce()
	})
}

// Nothing in these messages tells a second event from a second delivery. Only their offsets do.
func TestIdenticalMessagesAreBothStoredButTheirRedeliveryIsNot(t *testing.T) {
	t.Parallel()
	eachAck(t, func(t *testing.T, ack string) {
		g := newGroup(t, t.TempDir(), ack, 1)
		coarse, _ := logsOfThisSecond("same").Proto()
		g.send(&kgo.Record{Topic: "otlp_logs", Value: coarse}, &kgo.Record{Topic: "otlp_logs", Value: coarse})
		dying, next := g.member("kafka"), g.member("kafka")
		dying.Set(neverInTime, "receivers", "kafka", "autocommit", "interval")
		for _, m := range []loopback.Member{dying, next} { // The next one then need not wait for a session to end.
			m.Set("the-same-seat", "receivers", "kafka", "group_instance_id")
		}
		require.NoError(t, dying.Start())
		eventually(t, func() bool { return dying.Committed(t) == 20 })
		dying.Kill()

		require.NoError(t, next.Start())
		eventually(t, func() bool { return next.Duplicates(t)+next.Committed(t) == 20 })
		require.Equal(t, 20, next.Duplicates(t))
		require.NoError(t, next.Stop())
		require.Equal(t, "20,10", answer(t, g.lake, countLines))
	})
}

func TestMessagesWaitInKafkaThroughAnOutageThatOutlastsTheTimeout(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	lake := loopback.S3(t, func(w http.ResponseWriter, _ *http.Request) bool {
		isDown := down.Load()
		if isDown {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return !isDown
	})
	g := newGroup(t, lake, "commit", 2)
	m := g.member("kafka")
	m.Set("500ms", "exporters", "lakehouse", "timeout")
	m.Set("100ms", "receivers", "kafka", "error_backoff", "initial_interval")
	g.join(m, func() { g.produce("otlp_logs", 2) })
	g.awaitOffsets("lakehouse")

	down.Store(true)
	before := g.sent
	g.produce("otlp_logs", 50)
	// Each message has timed out and been tried again, twice on average.
	eventually(t, func() bool { return m.Duplicates(t) >= 2*50*10 })
	require.EqualValues(t, before, loopback.Acknowledged(t, kadm.NewClient(g.client), "lakehouse"))
	down.Store(false)
	g.awaitOffsets("lakehouse")
	require.NoError(t, m.Stop())
	g.requireEachLogOnce()
}

func eachAck(t *testing.T, test func(t *testing.T, ack string)) {
	for _, ack := range []string{"journal", "commit"} {
		t.Run("ack "+ack, func(t *testing.T) {
			t.Parallel() // Most of the time is spent waiting for Kafka's rebalances.
			test(t, ack)
		})
	}
}

// group is a broker, and the lake that collectors with examples/kafka.yaml fill from it.
type group struct {
	t         *testing.T
	lake, ack string
	brokers   []string
	client    *kgo.Client
	sent      int // messages
}

func newGroup(t *testing.T, lake, ack string, partitions int32) *group {
	brokers := loopback.FakeKafka(t, partitions)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return &group{t: t, lake: lake, ack: ack, brokers: brokers, client: client}
}

func (g *group) member(receivers ...string) loopback.Member {
	m := loopback.NewMember(g.t, g.brokers, g.lake, g.ack, receivers...)
	m.Set("200ms", "exporters", "lakehouse", "commit", "interval")
	for _, name := range receivers {
		m.Set("6s", "receivers", name, "session_timeout")
		m.Set("500ms", "receivers", name, "heartbeat_interval")
		m.Set("200ms", "receivers", name, "autocommit", "interval")
	}
	return m
}

// join starts a member, and produces messages until it has been given a partition and has stored some.
func (g *group) join(m loopback.Member, produce func()) {
	require.NoError(g.t, m.Start())
	eventually(g.t, func() bool {
		produce()
		return m.Committed(g.t) > 0
	})
}

// logsOfThisSecond have so coarse a time that it takes their offset too to recognise them.
func logsOfThisSecond(name string) *request.Request {
	r, second := distro.NumberedLogs(name), pcommon.NewTimestampFromTime(time.Now().Truncate(time.Second))
	for _, log := range r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		log.SetTimestamp(second)
	}
	return r
}

// produce sends messages of ten logs, whose bodies no other message has.
func (g *group) produce(topic string, messages int) {
	var records []*kgo.Record
	for i := range messages {
		logs := logsOfThisSecond(fmt.Sprint(g.sent + i))
		encode := logs.Proto
		if topic == "otlp_logs_json" {
			encode = logs.JSON
		}
		value, _ := encode()
		records = append(records, &kgo.Record{Topic: topic, Value: value})
	}
	g.send(records...)
}

func (g *group) send(records ...*kgo.Record) {
	require.NoError(g.t, g.client.ProduceSync(g.t.Context(), records...).FirstErr())
	g.sent += len(records)
}

// awaitOffsets returns once the consumer groups have acknowledged every message between them.
func (g *group) awaitOffsets(names ...string) {
	eventually(g.t, func() bool {
		var acknowledged int64
		for _, name := range names {
			acknowledged += loopback.Acknowledged(g.t, kadm.NewClient(g.client), name)
		}
		return acknowledged == int64(g.sent)
	})
}

func (g *group) requireEachLogOnce() {
	require.Equal(g.t, fmt.Sprint(10*g.sent, ",", 10*g.sent), answer(g.t, g.lake, countLines))
}
