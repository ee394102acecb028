package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const counters = 1000

// scrapeCounters returns the points of a thousand counters, of fifty pods, over some time.
func scrapeCounters(start time.Time, length, every time.Duration) *request.Request {
	const routes = 20
	r := request.New(request.Metrics)
	r.Envelope = request.NewEnvelope()
	for now := start; now.Before(start.Add(length)); now = now.Add(every) {
		for pod := range counters / routes {
			at := r.AppendScope("", "")
			at.Resource.Attributes().PutStr("service.name", fmt.Sprint("service-", pod%8))
			for _, key := range []string{"service.instance.id", "k8s.pod.name", "host.name"} {
				at.Resource.Attributes().PutStr(key, fmt.Sprint(key[:3], "-", pod))
			}
			at.Instrument = pmetric.MetricTypeSum
			at.AppendMetric(pmetric.AggregationTemporalityCumulative, true)
			at.Metric.SetName("shop.requests")
			for route := range routes {
				at.AppendEmpty()
				at.Attributes.PutStr("http.route", fmt.Sprint("/api/", route))
				at.Number.SetTimestamp(pcommon.NewTimestampFromTime(now.Add(time.Duration(pod) * time.Millisecond)))
				at.Number.SetIntValue(int64(now.Sub(monthStart).Seconds()) * int64(pod+route) / 7)
			}
		}
	}
	return r
}

// monthWithCounters adds ten million points. The last day has one for each series every 15 s, and is not compacted.
func monthWithCounters(b *testing.B) string {
	return generated(b, "month-with-counters", func(root store.Store) {
		copyLake(b, month(b, "month-144", 144), root)
		commit := func(from, to time.Time, each, every time.Duration) {
			commitEach(b, root, request.Metrics, from, to, each, func(start time.Time) *request.Request {
				return scrapeCounters(start, each, every)
			})
		}
		commit(monthStart, lastDay, 6*time.Hour, 6*time.Minute)
		compactAll(b, root, request.Metrics)
		commit(lastDay, monthEnd, 5*time.Minute, 15*time.Second)
	})
}

type question struct {
	name, path, want string
	parameters       []any
}

func grafanasQuestions(traceID string) []question {
	hourAgo := monthEnd.Add(-time.Hour)
	hour := []any{"start", hourAgo.UnixNano(), "end", monthEnd.UnixNano()}
	const loki = "/loki/api/v1/query_range"
	return []question{
		{"trace", "/jaeger/api/traces/" + traceID, traceID, nil},
		{"find-traces", "/jaeger/api/traces", "exception", []any{
			"service", "checkout", "tags", `{"error":"true"}`,
			"limit", 20, "start", hourAgo.UnixMicro(), "end", monthEnd.UnixMicro(),
		}},
		{"find-logs", loki, "timed out", append(hour, "query", `{service_name=~".+"} |= "timed out"`, "limit", 1000)},
		{"log-volume", loki, "error", append(hour, "step", "60s",
			"query", `sum by (level, detected_level) (count_over_time({service_name=~".+"} | drop __error__ [1m]))`)},
		{"rate", "/prometheus/api/v1/query_range", "/api/19", []any{
			"query", "rate(shop_requests_total[1m])", "step", 60,
			"start", monthEnd.Add(-6 * time.Hour).Unix(), "end", monthEnd.Unix(),
		}},
	}
}

func (q question) ask(b *testing.B, server *distro.Server) {
	body, err := server.Get(q.path, q.parameters...)
	if assert.NoError(b, err) {
		assert.True(b, strings.Contains(string(body), q.want), q.name)
	}
}

// BenchmarkServe asks the built server what Grafana would, on a bucket.
func BenchmarkServe(b *testing.B) {
	dir := monthWithCounters(b)
	server, err := distro.Serve(newDistantBucket(b, dir).url, "--cache-dir", b.TempDir())
	require.NoError(b, err)
	defer func() { require.NoError(b, server.Stop()) }()
	questions := grafanasQuestions(someTrace(b, dir, "2026-01-15"))
	for _, q := range questions {
		b.Run(q.name, func(b *testing.B) {
			began := time.Now()
			q.ask(b, server)
			first := time.Since(began)
			for b.Loop() {
				b.StopTimer()
				time.Sleep(2 * time.Second) // Each query must then read the log too.
				b.StartTimer()
				q.ask(b, server)
			}
			b.ReportMetric(first.Seconds(), "s-at-first")
		})
	}
	b.Run("20-clients", func(b *testing.B) {
		for b.Loop() {
			var clients sync.WaitGroup
			for client := range 20 {
				clients.Go(func() {
					for i := range questions {
						questions[(client+i)%len(questions)].ask(b, server)
					}
				})
			}
			clients.Wait()
		}
		b.ReportMetric(distro.PeakMiB(server.Command.Process.Pid), "peak-MiB")
	})
}
