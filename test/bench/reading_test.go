package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const p99 = `select otel_span_name, quantile_cont(otel_end_time_unix_nano - otel_start_time_unix_nano, 0.99)
	from traces group by 1`

// BenchmarkReading times the built command line with a cold cache, on a bucket and on the same files on a disk.
func BenchmarkReading(b *testing.B) {
	for _, commits := range []time.Duration{144, 1700} {
		b.Run(fmt.Sprint(int(commits), "-fresh-files"), func(b *testing.B) {
			dir := month(b, fmt.Sprint("month-", int(commits)), commits)
			r := reading{dir, newDistantBucket(b, dir)}
			since := monthEnd.Add(-15 * time.Minute).Format(time.RFC3339)
			r.measure(b, "errors", []string{"logs"}, "timed out", "logs", "--level", "error", "--since", since)
			r.measure(b, "trace", []string{"logs", "traces"}, "spans", "trace", someTrace(b, dir, "2026-01-15"))
			r.measure(b, "count", []string{"traces"}, "count", "query", "select count(*) from traces")
			r.measure(b, "p99", []string{"traces"}, "/api/cart", "query", p99)
			native := fmt.Sprintf("read_parquet('%s/traces/otel_date=*/*.parquet')", dir)
			b.Run("p99-by-duckdb-alone", func(b *testing.B) {
				for b.Loop() {
					runWatched(b, "/api/cart", "query", dir, strings.Replace(p99, "traces", native, 1))
				}
			})
		})
	}
	b.Run("2000-small-files", func(b *testing.B) {
		dir := generated(b, "small-files", func(root store.Store) {
			commitShop(b, root, request.Traces, monthStart, monthStart.Add(2000*30*time.Second), 30*time.Second)
		})
		r := reading{dir, newDistantBucket(b, dir)}
		r.measure(b, "trace", []string{"traces"}, "spans", "trace", someTrace(b, dir, "2026-01-01"))
	})
}

func someTrace(b *testing.B, dir, day string) string {
	out, err := distro.Lakehouse(b.Context(), "query", dir, "--format", "csv",
		"select arg_min(otel_trace_id, hash(otel_span_id)) from traces where otel_date = '"+day+"'")
	require.NoError(b, err)
	lines := strings.Split(strings.TrimSpace(out), "\n")
	return lines[len(lines)-1]
}

type reading struct {
	dir    string
	bucket *distantBucket
}

// measure reports all that a command fetches, the log included, as a share of the data files of some tables.
func (r reading) measure(b *testing.B, name string, tables []string, want, command string, arguments ...string) {
	var size int64
	for _, name := range tables {
		size += table.SizeOf(tabletest.Open(b, store.Local(vfs.OS, r.dir), name).Files)
	}
	b.Run(name, func(b *testing.B) {
		r.bucket.requests.Store(0)
		r.bucket.bytes.Store(0)
		var peak float64
		for b.Loop() {
			cold := append([]string{command, r.bucket.url, "--cache-dir", b.TempDir()}, arguments...)
			peak = max(peak, runWatched(b, want, cold...))
		}
		began := time.Now()
		runWatched(b, want, append([]string{command, r.dir}, arguments...)...)
		b.ReportMetric(time.Since(began).Seconds(), "s-on-disk")
		b.ReportMetric(float64(r.bucket.requests.Load())/float64(b.N), "requests")
		b.ReportMetric(100*float64(r.bucket.bytes.Load())/float64(b.N)/float64(size), "%-fetched")
		b.ReportMetric(peak, "peak-MiB")
	})
}

// runWatched runs the command line, checks that it prints some text, and returns its peak memory in MiB.
func runWatched(b *testing.B, want string, arguments ...string) (peak float64) {
	var out bytes.Buffer
	command := exec.CommandContext(b.Context(), distro.Program("lakehouse"), arguments...)
	command.Stdout, command.Stderr = &out, &out
	require.NoError(b, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, distro.PeakMiB(command.Process.Pid))
		case err := <-ended:
			require.NoError(b, err, out.String())
			require.Contains(b, out.String(), want)
			return peak
		}
	}
}
