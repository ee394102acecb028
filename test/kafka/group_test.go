package kafka

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const (
	messagesPerSecond = 300
	logsPerMessage    = 10 // as distro.NumberedLogs makes
)

func TestKillsAndRebalancesLoseAndDoubleNothing(t *testing.T) {
	s := startServers(t)
	sent := map[string]int{}
	for _, ack := range []string{"journal", "commit"} {
		t.Run("ack "+ack, func(t *testing.T) { sent[ack] = s.killAndRebalance(t, ack) })
	}
	t.Run("spark", func(t *testing.T) {
		require.Contains(t, sent, "commit", "Spark reads the lake of that case")
		require.Equal(t, fmt.Sprint("shop,", sent["commit"]), sparkAnswer(t, s.lakeOf("commit")))
	})
}

// killAndRebalance changes a group's members while messages flow, and returns how many logs were sent.
func (s servers) killAndRebalance(t *testing.T, ack string) (sent int) {
	topic, group := ack, ack
	s.createTopic(t, topic)
	join := func(autocommit string) loopback.Member {
		m := s.newMember(t, topic, group, ack)
		m.Set(autocommit, "receivers", "kafka", "autocommit", "interval")
		if ack == "journal" {
			m.Set("2s", "exporters", "lakehouse", "commit", "interval")
		}
		require.NoError(t, m.Start())
		return m
	}
	// Kafka delivers again all that the first one has stored, so its death would show doubles.
	// The second one's offsets are as fresh as can be, so its death would show a loss.
	forgetful, prompt, leaving := join("1h"), join("100ms"), join("1s")
	settle := func(members ...loopback.Member) {
		s.awaitMembers(t, group, len(members))
		awaitMoreCommits(t, members)
	}
	s.awaitMembers(t, group, 3)
	stopProducing := produce(t, s.client, topic)
	settle(forgetful, prompt, leaving)

	storedBeforeKill := forgetful.Committed(t)
	forgetful.Kill()
	killed := time.Now()
	s.awaitMembers(t, group, 2)
	takeover := time.Since(killed)
	eventually(t, func(c *assert.CollectT) {
		require.GreaterOrEqual(c, prompt.Duplicates(c)+leaving.Duplicates(c), storedBeforeKill)
	})

	staying := join("1s")
	settle(prompt, leaving, staying)
	leftOut := leaving.Duplicates(t)
	require.NoError(t, leaving.Stop())
	settle(prompt, staying)
	leftOut += prompt.Duplicates(t)
	prompt.Kill()
	settle(staying)

	messages := stopProducing()
	eventually(t, func(c *assert.CollectT) {
		require.EqualValues(c, messages, loopback.Acknowledged(c, s.admin, group))
	})
	leftOut += staying.Duplicates(t)
	require.NoError(t, staying.Stop())

	sent, lake := messages*logsPerMessage, s.lakeOf(group)
	_, beforeDrain := countLogs(t, lake)
	if ack == "journal" { // What a dead collector had acknowledged to Kafka, but not committed, is only there.
		lakehouse(t, "drain", "--config", forgetful.ConfigFile())
		lakehouse(t, "drain", "--config", prompt.ConfigFile())
	}
	rows, distinct := countLogs(t, lake)
	t.Logf("%d logs sent, %d lost, %d stored twice; %d came again and were left out; %d waited in dead journals",
		sent, sent-distinct, rows-distinct, leftOut, distinct-beforeDrain)
	t.Logf("the others took over after %s", takeover.Round(100*time.Millisecond))
	require.Equal(t, sent, distinct, "logs were lost")
	require.Equal(t, sent, rows, "logs were stored twice")
	lakehouse(t, "verify", lake)
	return sent
}

func TestMessagesThatAreStampedOnReadingAreStoredOnce(t *testing.T) {
	const messages = 10 * partitions
	s := startServers(t)
	for _, encoding := range []string{"text", "json"} {
		s.createTopic(t, encoding)
		for range messages { // They are all alike, and yet each is an event.
			record := &kgo.Record{Topic: encoding, Value: []byte(`{"a": 1, "b": 2, "c": {"d": 3, "e": 4}}`)}
			record.Headers = []kgo.RecordHeader{{Key: "x", Value: []byte("1")}, {Key: "y", Value: []byte("2")}}
			require.NoError(t, s.client.ProduceSync(t.Context(), record).FirstErr())
		}
		for delivery := range 2 {
			group := fmt.Sprint(encoding, delivery) // A new group is given each message again.
			m := s.newMember(t, encoding, group, "commit")
			m.Set(s.lakeOf(encoding), "exporters", "lakehouse", "url")
			m.Set("10m", "exporters", "lakehouse", "deduplicate")
			m.Set(encoding, "receivers", "kafka", "logs", "encoding")
			m.Set(map[string]any{"extract_headers": true, "headers": []string{"x", "y"}},
				"receivers", "kafka", "header_extraction")
			require.NoError(t, m.Start())
			eventually(t, func(c *assert.CollectT) {
				require.EqualValues(c, messages, loopback.Acknowledged(c, s.admin, group))
			})
			require.NoError(t, m.Stop())
			rows, _ := countLogs(t, s.lakeOf(encoding))
			require.Equal(t, messages, rows, encoding)
		}
	}
}

// awaitMoreCommits returns once each member has stored another two seconds' worth of its share.
func awaitMoreCommits(t *testing.T, members []loopback.Member) {
	var targets []int
	for _, m := range members {
		targets = append(targets, m.Committed(t)+2*messagesPerSecond*logsPerMessage/len(members))
	}
	eventually(t, func(c *assert.CollectT) {
		for i, m := range members {
			require.GreaterOrEqual(c, m.Committed(c), targets[i])
		}
	})
}

// produce sends messages at a steady rate. The function that it returns stops it, and tells how many were sent.
func produce(t *testing.T, client *kgo.Client, topic string) (stop func() int) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	sent := 0
	running.Go(func() {
		began := time.Now()
		ticks := time.Tick(10 * time.Millisecond)
		for ctx.Err() == nil {
			var due []*kgo.Record
			for ; sent < int(time.Since(began).Seconds()*messagesPerSecond); sent++ {
				due = append(due, &kgo.Record{Topic: topic, Value: message(sent)})
			}
			assert.NoError(t, client.ProduceSync(context.Background(), due...).FirstErr())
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

// message holds logs whose bodies no other message has. Each partition gets both kinds of message in turn:
// one with fine times, which is known by its payload, and one with whole seconds, which is known by its offset too.
func message(number int) []byte {
	r := distro.NumberedLogs(fmt.Sprint(number))
	for _, log := range r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		now := time.Now()
		if number/partitions%2 == 1 {
			now = now.Truncate(time.Second)
		}
		log.SetTimestamp(pcommon.NewTimestampFromTime(now))
	}
	value, _ := r.Proto()
	return value
}
