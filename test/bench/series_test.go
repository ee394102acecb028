package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

var clusters = []cluster{{"100000-series-for-a-day", 1000, 1}, {"5000-series-for-30-days", 50, 30}}

// promQuestion is a request to Prometheus's API. One with a length is a range, of at least a minute a step.
type promQuestion struct {
	name, query string
	length      time.Duration
	steps       int
}

func (c cluster) questions() []promQuestion {
	all := c.end().Sub(monthStart)
	const oneSeries = `requests_total{instance="pod-7", route="/api/3", status="200"}`
	return []promQuestion{
		{"values-of-job", "", 0, 0},
		{"one-series-now", oneSeries, 0, 0},
		{"one-series", "rate(" + oneSeries + "[5m])", all, 720},
		{"one-pod", `sum by (route) (rate(requests_total{instance="pod-7"}[5m]))`, all, 720},
		{"one-route", `sum by (job) (rate(requests_total{route="/api/3", status="500"}[5m]))`, all, 720},
		{"all-now", "sum(rate(requests_total[5m]))", 0, 0},
		{"all-for-an-hour", "sum by (job) (rate(requests_total[5m]))", time.Hour, 60},
		{"all", "sum(rate(requests_total[5m]))", all, 288},
		{"all-in-one-window", fmt.Sprintf("sum(increase(requests_total[%dd]))", c.days), 0, 0},
	}
}

// ask returns the sum of the answer's values, or the length of a list. A later try ends a step later.
func (q promQuestion) ask(
	b *testing.B, server *distro.Server, prefix string, end time.Time, try, spaces int,
) (total float64, took time.Duration) {
	path, parameters := "query", []any{"time", end.Unix()}
	if q.query == "" {
		path, parameters = "label/job/values", []any{"start", monthStart.Unix(), "end", end.Unix()}
	} else if q.length > 0 {
		step := max((q.length / time.Duration(q.steps)).Round(time.Minute), time.Minute)
		end = end.Add(-time.Duration(tries-1-try) * step)
		path = "query_range"
		parameters = []any{"start", end.Add(-q.length).Unix(), "end", end.Unix(), "step", step.Seconds()}
	}
	began := time.Now()
	body, err := server.Get(prefix+"/api/v1/"+path, append(parameters, "query", q.query+strings.Repeat(" ", spaces))...)
	took = time.Since(began)
	require.NoError(b, err)
	if q.query == "" {
		return float64(strings.Count(string(body), "service-")), took
	}
	var answer struct {
		Data struct {
			Result []struct {
				Value  [2]any
				Values [][2]any
			}
		}
	}
	require.NoError(b, json.Unmarshal(body, &answer))
	for _, series := range answer.Data.Result {
		for _, sample := range append(series.Values, series.Value) {
			number, _ := strconv.ParseFloat(fmt.Sprint(sample[1]), 64)
			total += number
		}
	}
	return total, took
}

const tries = 4

// BenchmarkSeries asks Lakehouse and Prometheus the same of the same samples, on the disk and with default limits.
// It needs the Prometheus that `make counterparts` builds.
func BenchmarkSeries(b *testing.B) {
	for _, c := range clusters {
		b.Run(c.name, func(b *testing.B) {
			lake, blocks := c.lake(b), c.blocks(b)
			ours, err := distro.Serve(lake)
			require.NoError(b, err)
			defer func() { require.NoError(b, ours.Stop()) }()
			theirs := startPrometheus(b, blocks)
			defer func() { require.NoError(b, theirs.Stop()) }()
			for _, q := range c.questions() {
				b.Run(q.name, func(b *testing.B) { q.compare(b, ours, theirs, c.end()) })
			}
			b.Run("in-a-bucket", func(b *testing.B) { c.askInBucket(b, lake) })
			b.Run("in-all", func(b *testing.B) {
				for name, dir := range map[string]string{"": lake, "prometheus-": blocks} {
					size, err := folderSize(dir)
					require.NoError(b, err)
					samples := c.end().Sub(monthStart).Minutes() * float64(c.pods*seriesOfAPod)
					b.ReportMetric(float64(size)/samples, name+"bytes")
				}
				b.ReportMetric(distro.PeakMiB(ours.Command.Process.Pid), "peak-MiB")
				b.ReportMetric(distro.PeakMiB(theirs.Command.Process.Pid), "prometheus-peak-MiB")
			})
		})
	}
}

// askInBucket reports the time of each question, in their order, from a new server with an empty cache.
func (c cluster) askInBucket(b *testing.B, lake string) {
	server, err := distro.Serve(newDistantBucket(b, lake).url, "--cache-dir", b.TempDir())
	require.NoError(b, err)
	defer func() { require.NoError(b, server.Stop()) }()
	for _, q := range c.questions() {
		_, took := q.ask(b, server, "/prometheus", c.end(), tries-1, 0)
		b.ReportMetric(took.Seconds(), q.name+"-s")
	}
}

// compare reports the first answer's time, and the medians of the later ones. The server remembers an answer by the
// query's text, so further spaces make it a new query, where the same text makes it a refresh.
func (q promQuestion) compare(b *testing.B, ours, theirs *distro.Server, end time.Time) {
	times := map[string][]time.Duration{}
	for try := range tries {
		want, took := q.ask(b, theirs, "", end, try, 0)
		times["prometheus-ms"] = append(times["prometheus-ms"], took)
		got, took := q.ask(b, ours, "/prometheus", end, try, try)
		times["ms"] = append(times["ms"], took)
		assert.InEpsilon(b, want, got, 1e-9)
		if q.length > 0 && try > 0 {
			got, took = q.ask(b, ours, "/prometheus", end, try, 0)
			times["refreshed-ms"] = append(times["refreshed-ms"], took)
			assert.InEpsilon(b, want, got, 1e-9)
		}
	}
	b.ReportMetric(times["ms"][0].Seconds()*1000, "at-first-ms")
	for unit, taken := range times {
		later := slices.Sorted(slices.Values(taken[len(taken)-(tries-1):]))
		b.ReportMetric(later[len(later)/2].Seconds()*1000, unit)
	}
}

func startPrometheus(b *testing.B, blocks string) *distro.Server {
	cache, err := os.UserCacheDir()
	require.NoError(b, err)
	built, _ := filepath.Glob(filepath.Join(cache, "lakehouse-counterparts", "prometheus-*", "prometheus"))
	require.NotEmpty(b, built, "run make counterparts first")
	address, config := distro.FreeAddress(), filepath.Join(b.TempDir(), "prometheus.yml")
	require.NoError(b, os.WriteFile(config, nil, 0o600))
	server, err := distro.StartServer(address, exec.Command(slices.Max(built),
		"--config.file", config, "--storage.tsdb.path", blocks, "--web.listen-address", address,
		"--storage.tsdb.retention.time", "100y", "--storage.tsdb.max-block-duration", "2h"))
	require.NoError(b, err)
	require.Eventually(b, func() bool {
		_, err := server.Get("/-/ready")
		return err == nil
	}, time.Minute, 50*time.Millisecond)
	return server
}
