package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var (
	overloadFor     = flag.Duration("overload-for", time.Minute, "how long each case of the overload benchmarks runs")
	overloadProgram = flag.String("overload-program", "", "another build of the distro for the overload benchmarks")
)

// BenchmarkOverloadMemory floods a collector that has a lake on disk, and the example's memory limiter.
func BenchmarkOverloadMemory(b *testing.B) {
	for _, receiver := range []string{"example", "plain"} {
		for _, protocol := range []string{"http", "gzip", "grpc", "slow-grpc"} {
			b.Run(receiver+"/"+protocol, func(b *testing.B) {
				c := overloadedCollector(b, distro.Settings{"url": b.TempDir()}, receiver)
				measureOverload(b, c, protocol, floodSenders)
			})
		}
	}
}

// BenchmarkOverloadFullJournal floods a collector whose journal is soon full, and then looks for each accepted request.
func BenchmarkOverloadFullJournal(b *testing.B) {
	for _, protocol := range []string{"http", "grpc"} {
		b.Run(protocol, func(b *testing.B) {
			lake := b.TempDir()
			exporter := distro.Settings{"url": lake, "journal": distro.Settings{"max_size": "512MiB"}}
			c := overloadedCollector(b, exporter, "example")
			f := measureOverload(b, c, protocol, floodSenders)
			require.NoError(b, c.Stop())
			require.Contains(b, c.Log(), "the journal is full")
			const sql = `select string_agg(otel_body, ' ') from logs where otel_body similar to '\d+/\d+'`
			answer, err := distro.Answer(b.Context(), distro.Program("lakehouse"), lake, sql)
			require.NoError(b, err)
			copies := map[string]int{}
			for name := range strings.FieldsSeq(answer) {
				copies[name]++
			}
			for _, name := range f.accepted {
				require.Equal(b, 1, copies[name], name)
			}
		})
	}
}

// BenchmarkOverloadSlowBucket floods a collector with ack: commit. The cases with few senders find the best that this
// mode gives. The best that the bucket gives is what the case "journal" stores: two senders keep its journal full, so
// its commits of 64 MiB follow each other without a pause.
func BenchmarkOverloadSlowBucket(b *testing.B) {
	for _, bucket := range []*slowBucket{
		{name: "narrow", latency: 50 * time.Millisecond, bytesPerSecond: 500_000},
		{name: "distant", latency: time.Second, bytesPerSecond: 100_000_000},
	} {
		for _, run := range []struct {
			ack, receiver, protocol string
			senders                 int
		}{
			{"journal", "plain", "http", 2},
			{"commit", "example", "http", 8},
			{"commit", "example", "http", 14},
			{"commit", "example", "http", floodSenders},
			{"commit", "example", "grpc", floodSenders},
			{"commit", "plain", "http", floodSenders},
		} {
			name := fmt.Sprint(bucket.name, "/", run.ack, "/", run.receiver, "/", run.protocol, "/", run.senders)
			b.Run(name, func(b *testing.B) {
				exporter := distro.Settings{
					"url": loopback.S3(b, bucket.delay), "ack": run.ack,
					"journal": distro.Settings{"directory": b.TempDir(), "max_size": "256MiB"},
				}
				measureOverload(b, overloadedCollector(b, exporter, run.receiver), run.protocol, run.senders)
			})
		}
	}
}

// slowBucket delays each request, and has all uploads share one link.
type slowBucket struct {
	name           string
	latency        time.Duration
	bytesPerSecond int64

	link sync.Mutex
}

func (s *slowBucket) delay(_ http.ResponseWriter, r *http.Request) bool {
	s.link.Lock()
	time.Sleep(time.Duration(max(r.ContentLength, 0)) * time.Second / time.Duration(s.bytesPerSecond))
	s.link.Unlock()
	time.Sleep(s.latency)
	return true
}

// overloadedCollector has the processors of examples/production.yaml, and its middlewares unless the receiver is plain.
func overloadedCollector(b *testing.B, exporter distro.Settings, receiver string) *distro.Collector {
	example, err := distro.ReadConfig("../../examples/production.yaml")
	require.NoError(b, err)
	c := distro.New(b.TempDir(), "lakehouse", exporter)
	b.Cleanup(c.Kill)
	if *overloadProgram != "" {
		c.Program = *overloadProgram
	}
	c.Set(example["processors"], "processors")
	c.Set(distro.Section(example, "service", "pipelines"), "service", "pipelines")
	if receiver == "plain" {
		return c
	}
	const extension = "lakehouse_admission"
	c.Set(distro.Section(example, "extensions", extension), "extensions", extension)
	c.Set([]string{extension}, "service", "extensions")
	for _, protocol := range []string{"http", "grpc"} {
		middlewares := distro.Section(example, "receivers", "otlp", "protocols", protocol)["middlewares"]
		c.Set(middlewares, "receivers", "otlp", "protocols", protocol, "middlewares")
	}
	return c
}

func measureOverload(b *testing.B, c *distro.Collector, protocol string, senders int) *flood {
	page := distro.FreeAddress()
	c.Set(page, "exporters", "lakehouse", "status", "endpoint")
	require.NoError(b, c.Start())
	// The flood meets a collector that has had light traffic, so with ack: commit its table exists.
	for _, name := range []string{"first", "second"} {
		require.NoError(b, c.Send(distro.NumberedLogs(name)))
	}
	f := newFlood(b, protocol)
	ctx, cancel := context.WithTimeout(b.Context(), *overloadFor)
	defer cancel()
	var flooding sync.WaitGroup
	flooding.Go(func() { f.run(ctx, b, c, senders) })
	recordsPerSecond := commitRate(ctx, page)
	flooding.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(distro.PeakMiB(c.Command.Process.Pid), "peak-MiB")
	b.ReportMetric(recordsPerSecond/float64(f.records)*floodRequestSize/1e6, "stored-MB/s")
	b.ReportMetric(float64(len(f.accepted)), "accepted")
	b.ReportMetric(float64(len(f.refused)), "refused")
	b.ReportMetric(slices.Max(append(f.refused, 0)).Seconds(), "slowest-refusal-s")
	b.ReportMetric(float64(f.timedOut), "timed-out")
	return f
}

// commitRate watches the status page, and returns the logs committed a second from the first commit to the last.
func commitRate(ctx context.Context, page string) (rate float64) {
	var first, last float64
	var began time.Time
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		now := committedLogs(ctx, page)
		if now <= last {
			continue
		}
		last = now
		if began.IsZero() {
			first, began = now, time.Now()
		} else {
			rate = (last - first) / time.Since(began).Seconds()
		}
	}
	return rate
}

// committedLogs returns zero if the page does not answer in time.
func committedLogs(ctx context.Context, page string) float64 {
	get, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+page+"/api/tables", nil)
	response, err := http.DefaultClient.Do(get)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var tables []struct{ Imported struct{ Records float64 } }
	if json.NewDecoder(response.Body).Decode(&tables) != nil {
		return 0
	}
	return tables[0].Imported.Records
}
