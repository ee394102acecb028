package soak

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const (
	topic, group  = "otlp_logs", "lakehouse" // as in examples/kafka.yaml
	disklessGroup = "diskless"
	erasedUser    = "leaving"
)

// sent counts what was acknowledged. Each request of logs has ten, of which the first is an error.
type sent struct {
	otlpRequests, kafkaMessages, erasedRequests atomic.Int64
	roamingRequests, resentElsewhere            atomic.Int64
	spans, points, heartbeats                   atomic.Int64
}

func (s *soak) logs(name, user string) *request.Request {
	r := distro.NumberedLogs(name)
	logs := r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
	logs.At(0).SetSeverityNumber(plog.SeverityNumberError)
	for _, log := range logs.All() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(s.eventTime()))
		log.Attributes().PutStr("user.id", user)
	}
	return r
}

// sendOTLP sends to one collector. The user who is to be erased is active only in the soak's first quarter.
func (s *soak) sendOTLP(ctx context.Context, collector int) {
	shop := sample.NewShop(uint64(collector))
	for n := 0; pause(ctx, 200*time.Millisecond); n++ {
		s.deliver(collector, s.logs(fmt.Sprint("otlp-", collector, "-", n), fmt.Sprint("user-", n%1000)))
		s.sent.otlpRequests.Add(1)
		if n%5 != 0 {
			continue
		}
		shop.Now = s.eventTime()
		spans, points := shop.Next(request.Traces, 50), shop.Next(request.Metrics, 50)
		s.deliver(collector, spans)
		s.sent.spans.Add(int64(spans.Records()))
		s.deliver(collector, points)
		s.sent.points.Add(int64(points.Records()))
		if time.Since(s.began) < *length/4 {
			s.deliver(collector, s.logs(fmt.Sprint("erased-", collector, "-", n), erasedUser))
			s.sent.erasedRequests.Add(1)
		}
	}
}

// deliver has one collector take a request. The Hive lake would store a retry at another one twice.
func (s *soak) deliver(collector int, r *request.Request) {
	s.insist(func() error { return s.collectors[collector].Send(r) })
}

// roam sends as if through a load balancer, so that each retry reaches another collector.
// It takes every fifth answer for lost, since kills and outages alone would give few such retries.
func (s *soak) roam(ctx context.Context, sender int) {
	door := sender
	for n := 0; pause(ctx, 200*time.Millisecond); n++ {
		name := fmt.Sprint("roaming-", sender, "-", n)
		r := s.logs(name, fmt.Sprint("user-", n%1000))
		send := func() error {
			door = (door + 1) % len(s.deltaDoors)
			return distro.Send(s.deltaDoors[door], r)
		}
		s.insist(send)
		s.sent.roamingRequests.Add(1)
		if n%5 == 0 {
			s.insist(send)
			s.sent.resentElsewhere.Add(1)
			s.needles.add(name)
		}
	}
}

// insist repeats an attempt until it is acknowledged, as an SDK does.
func (s *soak) insist(send func() error) {
	deadline := time.Now().Add(2 * time.Minute)
	err := send()
	for err != nil && time.Now().Before(deadline) {
		time.Sleep(200 * time.Millisecond)
		err = send()
	}
	assert.NoError(s.t, err)
}

func (s *soak) newProducer() *kgo.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	_, err = kadm.NewClient(client).CreateTopic(s.t.Context(), 6, 1, nil, topic)
	require.NoError(s.t, err)
	return client
}

func (s *soak) produce(ctx context.Context, client *kgo.Client) {
	for n := 0; pause(ctx, 50*time.Millisecond); n++ {
		value, _ := s.logs(fmt.Sprint("kafka-", n), fmt.Sprint("user-", n%1000)).Proto()
		assert.NoError(s.t, client.ProduceSync(s.t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
		s.sent.kafkaMessages.Add(1)
	}
}

// waitForKafka returns once the collectors have acknowledged every message.
func (s *soak) waitForKafka(client *kgo.Client) {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		for _, name := range []string{group, disklessGroup} {
			require.Equal(c, s.sent.kafkaMessages.Load(), loopback.Acknowledged(c, kadm.NewClient(client), name), name)
		}
	}, 2*time.Minute, time.Second)
}
