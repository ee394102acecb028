package main

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// cluster is some pods that each send a counter of a hundred series once a minute, at a second of their own.
type cluster struct {
	name       string
	pods, days int
}

const seriesOfAPod = 100

// freshTime is the end of a cluster's time that is committed every 30 seconds, beside the usual upkeep.
const freshTime = 2*time.Hour + 33*time.Minute

// end is a few minutes before midnight, at a moment when many files wait to be merged.
func (c cluster) end() time.Time { return monthStart.AddDate(0, 0, c.days).Add(-2 * time.Minute) }

func podLabels(pod int) (service, name string) {
	return fmt.Sprint("service-", pod%10), fmt.Sprint("pod-", pod)
}

func seriesLabels(series int) (route, status string) {
	return fmt.Sprint("/api/", series/4), []string{"200", "201", "404", "500"}[series%4]
}

// eachScrape gives the same scrapes at each call, in order of time. It calls done after each half minute.
func (c cluster) eachScrape(visit func(pod int, now time.Time, totals []int64), done func(upTo time.Time)) {
	rng, totals := rand.New(rand.NewPCG(1, 0)), make([][seriesOfAPod]int64, c.pods)
	for minute := monthStart; minute.Before(c.end()); minute = minute.Add(time.Minute) {
		for pod := range c.pods {
			for i := range totals[pod] {
				if dice := rng.IntN(120); dice < 40 {
					totals[pod][i] += int64(dice)
				}
			}
			own := time.Duration(pod)*time.Minute/time.Duration(c.pods) + time.Duration(rng.IntN(3e6))
			visit(pod, minute.Add(own), totals[pod][:])
			if pod+1 == c.pods/2 {
				done(minute.Add(30 * time.Second))
			}
		}
		done(minute.Add(time.Minute))
	}
}

func podRequest(pod int) (*request.Request, pmetric.NumberDataPointSlice) {
	at := request.New(request.Metrics).AppendScope("", "")
	service, name := podLabels(pod)
	for _, pair := range [][2]string{
		{"service.name", service}, {"service.instance.id", name}, {"k8s.pod.name", name},
		{"k8s.namespace.name", "shop"}, {"cloud.region", fmt.Sprint("region-", pod%3)},
	} {
		at.Resource.Attributes().PutStr(pair[0], pair[1])
	}
	at.Instrument = pmetric.MetricTypeSum
	at.AppendMetric(pmetric.AggregationTemporalityCumulative, true)
	at.Metric.SetName("requests")
	for series := range seriesOfAPod {
		route, status := seriesLabels(series)
		at.AppendEmpty()
		at.Attributes.PutStr("route", route)
		at.Attributes.PutStr("status", status)
		at.Number.SetStartTimestamp(pcommon.NewTimestampFromTime(monthStart.Add(-time.Duration(pod) * time.Second)))
	}
	return at.Request, at.Metric.Sum().DataPoints()
}

// lake has all but the fresh time compacted. Its rows count as ingested today, so that upkeep takes no day for over.
func (c cluster) lake(b *testing.B) string {
	return generated(b, c.name, func(root store.Store) {
		requests, points := make([]*request.Request, c.pods), make([]pmetric.NumberDataPointSlice, c.pods)
		for pod := range c.pods {
			requests[pod], points[pod] = podRequest(pod)
		}
		commits, freshFrom := newCommitter(b, root, request.Metrics, c.name), c.end().Add(-freshTime)
		t := deltatable.New(root, table.Delta.Ref("metrics"), 0)
		c.eachScrape(func(pod int, now time.Time, totals []int64) {
			for i, total := range totals {
				points[pod].At(i).SetTimestamp(pcommon.NewTimestampFromTime(now))
				points[pod].At(i).SetIntValue(total)
			}
			requests[pod].Envelope = request.NewEnvelope()
			requests[pod].Time = now.Add(time.Duration(now.Nanosecond() % 5e6))
			commits.add(requests[pod])
		}, func(upTo time.Time) {
			isMidnight := upTo.Equal(vector.DayOf(upTo).Start())
			if !upTo.Before(freshFrom) || isMidnight || commits.converter.Rows() >= 200_000 {
				commits.commit(vector.DayOf(time.Now()))
			}
			if upTo.Equal(freshFrom) {
				compactAll(b, root, request.Metrics)
			} else if upTo.After(freshFrom) && upTo.Unix()%300 == 0 {
				_, err := upkeep.Compact(b.Context(), t, upkeep.Policy{TargetSize: 256 << 20, Quiet: time.Hour}, nil)
				require.NoError(b, err)
			}
		})
		_, err := t.Vacuum(b.Context(), table.Vacuum{})
		require.NoError(b, err)
	})
}

// blocks returns a folder with the same samples in Prometheus's blocks, as large as its own compaction makes them.
func (c cluster) blocks(b *testing.B) string {
	length := min(time.Duration(c.days)*6*time.Hour, 54*time.Hour)
	return generated(b, c.name+"-in-prometheus", func(root store.Store) {
		dir, _ := root.LocalPath("")
		require.NoError(b, os.MkdirAll(dir, 0o700))
		var writer *tsdb.BlockWriter
		var appender storage.Appender
		var refs []storage.SeriesRef
		c.eachScrape(func(pod int, now time.Time, totals []int64) {
			var err error
			if writer == nil {
				writer, err = tsdb.NewBlockWriter(slog.New(slog.DiscardHandler), dir, 2*length.Milliseconds())
				require.NoError(b, err)
				refs = make([]storage.SeriesRef, c.pods*seriesOfAPod)
			}
			if appender == nil {
				appender = writer.Appender(b.Context())
			}
			for i := 0; i < len(totals) && err == nil; i++ {
				ref, set := &refs[pod*seriesOfAPod+i], labels.EmptyLabels()
				if *ref == 0 {
					set = prometheusLabels(pod, i)
				}
				*ref, err = appender.Append(*ref, set, now.UnixMilli(), float64(totals[i]))
			}
			require.NoError(b, err)
		}, func(upTo time.Time) {
			require.NoError(b, appender.Commit())
			if appender = nil; upTo.Sub(monthStart)%length == 0 || upTo.Equal(c.end()) {
				_, err := writer.Flush(b.Context())
				require.NoError(b, err)
				require.NoError(b, writer.Close())
				writer = nil
			}
		})
	})
}

func prometheusLabels(pod, series int) labels.Labels {
	service, name := podLabels(pod)
	route, status := seriesLabels(series)
	return labels.FromStrings("__name__", "requests_total", "job", service, "instance", name, "route", route,
		"status", status, "service_name", service, "k8s_pod_name", name, "k8s_namespace_name", "shop",
		"otel_resource_id", fmt.Sprintf("%016x", pod))
}
