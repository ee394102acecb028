package soak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

func (s *soak) answer(folder, sql string) string {
	rows, err := distro.Answer(s.t.Context(), distro.Program("lakehouse"), s.bucket.directURL(folder), sql)
	require.NoError(s.t, err)
	return rows
}

func (s *soak) expect(folder, sql string, values ...int64) {
	var want []string
	for _, value := range values {
		want = append(want, fmt.Sprint(value))
	}
	assert.Equal(s.t, strings.Join(want, ","), s.answer(folder, sql), "%s: %s", folder, sql)
}

// expectOnce holds that a lake has each log of so many requests of one kind, once.
func (s *soak) expectOnce(folder, kind string, requests int64) {
	sql := "select count(*), count(distinct otel_body) from logs where otel_body like '" + kind + "-%'"
	s.expect(folder, sql, 10*requests, 10*requests)
}

func (s *soak) checkTables() {
	otlp, kafka, roaming := s.sent.otlpRequests.Load(), s.sent.kafkaMessages.Load(), s.sent.roamingRequests.Load()
	spans, points := s.sent.spans.Load(), s.sent.points.Load()
	s.t.Logf("acknowledged: %d logs over OTLP, %d through Kafka, %d spans, %d points, and %d logs to be erased",
		10*otlp, 10*kafka, spans, points, 10*s.sent.erasedRequests.Load())
	s.t.Logf("roaming senders: %d logs, of which %d were sent again although they had been acknowledged",
		10*roaming, 10*s.sent.resentElsewhere.Load())
	assert.Positive(s.t, s.sent.erasedRequests.Load())
	assert.Positive(s.t, s.sent.resentElsewhere.Load())
	for _, folder := range []string{deltaLake, hiveLake, archive, replica} {
		s.expectOnce(folder, "otlp", otlp)
		s.expectOnce(folder, "erased", 0)
		s.expectOnce(folder, "heartbeat", s.sent.heartbeats.Load())
		s.expect(folder, "select count(*), count(distinct (otel_trace_id, otel_span_id)) from traces", spans, spans)
		s.expect(folder, "select count(*) from metrics", points)
		s.expect(folder, "select count(distinct otel_date) from logs where otel_body like 'otlp-%'", 2)
	}
	for _, folder := range []string{deltaLake, disklessLake, archive, replica} {
		s.expectOnce(folder, "kafka", kafka)
		s.expectOnce(folder, "roaming", roaming)
		s.expectOnce(folder, "alarm", int64(len(s.alerts.raised)))
	}
	for _, folder := range []string{deltaLake, archive, replica} {
		s.expect(folder, "select count(*), count(distinct body) from errors", otlp+kafka+roaming, otlp+kafka+roaming)
	}
	s.expect(hiveLake, "select count(distinct otel_body) from logs where otel_body like 'kafka-%'", 10*kafka)
	s.checkHiveDoubles()
	for _, folder := range []string{deltaLake, disklessLake, hiveLake, archive, replica} {
		_, err := distro.Lakehouse(s.t.Context(), "verify", s.bucket.directURL(folder))
		assert.NoError(s.t, err)
	}
	const all = "select count(*) from logs"
	assert.Equal(s.t, s.answer(deltaLake, all), s.answer(replica, all), "archiving changed the number of rows")
	s.expect(deltaLake, "select count(*) - count(distinct (path, commit_version)) from commitinfosnapshots", 0)
}

// checkHiveDoubles holds the Hive lake's doubles to what docs/guides/kafka.md says. A message is stored again only
// if its collector was killed before it had committed the offset, which it does once a second. The first Delta lake is
// in the same pipeline, so these doubles also show that it was given redeliveries.
func (s *soak) checkHiveDoubles() {
	const window = 3 * time.Second // The rest is for a busy machine.
	// These are the times at which a message was accepted that was accepted again later.
	const sql = `select epoch_ms(ingress_enqueued_date_time) from logs where otel_body like 'kafka-%/0'
		qualify row_number() over (partition by otel_body order by ingress_enqueued_date_time desc) > 1`
	doubles := strings.Fields(s.answer(hiveLake, sql))
	s.t.Logf("in the Hive lake, Kafka's redelivery doubled %d logs", 10*len(doubles))
	assert.NotEmpty(s.t, doubles, "no kill has led to a redelivery")
	for _, text := range doubles {
		milliseconds, err := strconv.ParseInt(text, 10, 64)
		require.NoError(s.t, err)
		accepted := time.UnixMilli(milliseconds)
		explains := func(kill time.Time) bool { return !kill.Before(accepted) && kill.Sub(accepted) < window }
		assert.True(s.t, slices.ContainsFunc(s.troubles.kills, explains),
			"no kill explains the double of a message that was accepted at %s", accepted.UTC())
	}
}

// checkMirrors holds that each table's Iceberg mirror shows exactly its live files.
func (s *soak) checkMirrors() {
	var stores connect.Cache
	defer stores.Close()
	lake, err := stores.Open(s.t.Context(), s.bucket.directURL(deltaLake))
	require.NoError(s.t, err)
	for _, name := range []string{"logs", "metrics", "traces", "errors"} {
		icebergtest.RequireLevel(s.t, lake, name)
	}
}
