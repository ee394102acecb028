package kafka

import (
	"fmt"
	"net/http"
	"strings"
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
	partitions = 6
	latency    = 50 * time.Millisecond // of each request to the bucket
)

// servers are a broker and a bucket, which the cases of a test share.
type servers struct {
	broker, bucket string
	client         *kgo.Client
	admin          *kadm.Client
}

func startServers(t testing.TB) servers {
	broker := loopback.Kafka(t)
	bucket := loopback.Proxy(t, loopback.SeaweedFS(t), func(w http.ResponseWriter, r *http.Request, to http.Handler) {
		time.Sleep(latency)
		to.ServeHTTP(w, r)
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return servers{broker, bucket, client, kadm.NewClient(client)}
}

func (s servers) createTopic(t testing.TB, topic string) {
	_, err := s.admin.CreateTopic(t.Context(), partitions, 1, nil, topic)
	require.NoError(t, err)
}

// lakeOf returns the URL of the lake that a consumer group writes.
func (s servers) lakeOf(group string) string {
	return strings.Replace(s.bucket, "/otel?", "/"+group+"?", 1)
}

func (s servers) newMember(t testing.TB, topic, group, ack string) loopback.Member {
	m := loopback.NewMember(t, []string{s.broker}, s.lakeOf(group), ack, "kafka")
	m.Set([]string{topic}, "receivers", "kafka", "logs", "topics")
	m.Set(group, "receivers", "kafka", "group_id")
	return m
}

// awaitMembers returns once the group has that many members, and they share all partitions evenly.
func (s servers) awaitMembers(t testing.TB, group string, members int) {
	eventually(t, func(c *assert.CollectT) {
		groups, err := s.admin.DescribeGroups(t.Context(), group)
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

func countLogs(t testing.TB, lake string) (rows, distinct int) {
	const sql = "select count(*), count(distinct otel_body) from logs"
	answer, err := distro.Answer(t.Context(), distro.Program("lakehouse"), lake, sql)
	require.NoError(t, err)
	_, err = fmt.Sscanf(answer, "%d,%d", &rows, &distinct)
	require.NoError(t, err)
	return rows, distinct
}

func lakehouse(t testing.TB, arguments ...string) string {
	t.Helper()
	out, err := distro.Lakehouse(t.Context(), arguments...)
	require.NoError(t, err)
	return out
}

func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 100*time.Millisecond)
}
