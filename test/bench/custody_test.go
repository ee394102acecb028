package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/usage"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// These benchmarks change their lakes, so run them with -benchtime 1x.

// spreadShop commits the shop's records evenly over some days. It has so few users that most files have each of them.
func spreadShop(b *testing.B, root store.Store, signal request.Signal, records, commits int, from, to time.Time) {
	shop := sample.NewShop(uint64(from.Unix()))
	shop.Users, shop.Step = 5000, to.Sub(from)/time.Duration(records)*9/10 // No commit's rows reach into the next day.
	commitEach(b, root, signal, from, to, to.Sub(from)/time.Duration(commits), func(start time.Time) *request.Request {
		shop.Now = start
		return shop.Next(signal, records/commits)
	})
}

// BenchmarkCustody runs the built commands on one day's logs in one file, and then on a month's in a distant bucket.
func BenchmarkCustody(b *testing.B) {
	for _, records := range []int{200_000, 2_000_000} {
		b.Run(fmt.Sprint("disk-", records), func(b *testing.B) {
			dir := b.TempDir()
			root := store.Local(vfs.OS, dir)
			spreadShop(b, root, request.Logs, records, 40, monthStart, monthStart.AddDate(0, 0, 1))
			compactAll(b, root, request.Logs)
			runCustody(b, dir)
		})
	}
	b.Run("bucket-2000000", func(b *testing.B) {
		dir := b.TempDir()
		root := store.Local(vfs.OS, dir)
		spreadShop(b, root, request.Logs, 1_972_000, 58, monthStart, lastDay)
		compactAll(b, root, request.Logs)
		spreadShop(b, root, request.Logs, 28_000, 100, lastDay, monthEnd)
		runCustody(b, newDistantBucket(b, dir).url)
	})
}

func runCustody(b *testing.B, lake string) {
	config := filepath.Join(b.TempDir(), "config.yaml")
	const promoting = "exporters: {lakehouse: {promote: [{attribute: http.response.status_code, type: long}]}}"
	require.NoError(b, os.WriteFile(config, []byte(promoting), 0o600))
	measure := func(name, want, command string, flags ...string) {
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(runWatched(b, want, append([]string{command, lake}, flags...)...), "peak-MiB")
		})
	}
	measure("usage", "The lake holds", "usage")
	measure("usage-by-service", "checkout", "usage", "--by", "service")
	measure("usage-by-attribute", "user.id", "usage", "--by", "attribute")
	measure("dry-run", "Nothing was changed", "delete", "--attr", "user.id=u1", "--dry-run")
	measure("grep-dry-run", "Nothing was changed", "delete", "--grep", "ada@example.com", "--dry-run")
	measure("delete-and-purge", "are purged", "delete", "--attr", "user.id=u1", "--purge", "--yes",
		"--cache-dir", b.TempDir())
	measure("delete-where", "Deleted", "delete", "--where", "otel_attributes['user.id'] = 'u2'", "--yes")
	measure("promote", "http_response_status_code", "promote", "--config", config)
}

// BenchmarkUsageSample compares the estimates from an eighth of two million spans with those from all of them.
// Its worst error is that of the lines which have a hundredth of the table's bytes or more.
func BenchmarkUsageSample(b *testing.B) {
	root := store.Local(vfs.OS, b.TempDir())
	spreadShop(b, root, request.Traces, 2_000_000, 400, monthStart, monthStart.AddDate(0, 0, 10))
	traces := tabletest.Open(b, root, "traces")
	for _, by := range []usage.By{usage.Service, usage.Attribute} {
		b.Run(string(by), func(b *testing.B) {
			whole, err := usage.Measure(b.Context(), traces, usage.Options{By: by})
			require.NoError(b, err)
			b.ResetTimer()
			sampled, err := usage.Measure(b.Context(), traces, usage.Options{By: by, SampleRows: 250_000})
			require.NoError(b, err)
			require.Len(b, sampled.Lines, len(whole.Lines))
			var worst, within float64
			for i, line := range whole.Lines {
				off := math.Abs(float64(sampled.Lines[i].Bytes - line.Bytes))
				if off <= float64(sampled.Lines[i].Margin) {
					within++
				}
				if line.Bytes >= whole.Total.Bytes/100 {
					worst = max(worst, off/float64(line.Bytes))
				}
			}
			b.ReportMetric(float64(len(whole.Lines)), "lines")
			b.ReportMetric(within, "within-margin")
			b.ReportMetric(100*worst, "%-worst-error")
		})
	}
}
