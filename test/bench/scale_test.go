package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// These benchmarks work at a fixed scale, so run them with -benchtime 1x.

// imported generates a file, and returns the work of importing it into a new lake.
func imported(b *testing.B, shop *sample.Shop, signal request.Signal, records int) (root store.Store, work func()) {
	file, err := os.Create(filepath.Join(b.TempDir(), signal.String()+".pb"))
	require.NoError(b, err)
	out := bufio.NewWriter(file)
	for range records / 500 {
		require.NoError(b, otlpfile.WriteFramed(out, shop.Next(signal, 500)))
	}
	require.NoError(b, out.Flush())
	root, config := store.Local(vfs.OS, b.TempDir()), settings.Default()
	return root, func() {
		tables, err := service.BuildTables(&config)
		require.NoError(b, err)
		importer := backfill.New(b.Context(), root, service.ImportTargets(&config, tables, root), nil)
		open := func() (*io.SectionReader, func(), error) {
			return io.NewSectionReader(file, 0, math.MaxInt64), func() {}, nil
		}
		_, err = importer.Run(b.Context(), []backfill.File{{Name: file.Name(), Open: open}})
		require.NoError(b, err)
		require.EqualValues(b, records, importer.Imported()[signal.String()])
		require.NoError(b, file.Close())
	}
}

func stage(b *testing.B, name string, work func(*testing.B)) {
	b.Run(name, func(b *testing.B) { loopback.Measure(b, func() { work(b) }) })
}

// watchSpills returns a function that ends the watch, and tells the most bytes that sorts held in TMPDIR.
// Their files have no name there, so it looks at this process's open files.
func watchSpills() (end func() int64) {
	result := make(chan int64)
	go func() {
		var peak int64
		for tick := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-tick:
				peak = max(peak, spilledBytes())
			case result <- peak:
				return
			}
		}
	}()
	return func() int64 { return <-result }
}

func spilledBytes() (total int64) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		name, _ := os.Readlink(descriptor)
		info, err := os.Stat(descriptor)
		if err == nil && strings.Contains(name, "lakehouse-sort-") {
			total += info.Size()
		}
	}
	return total
}

func BenchmarkSpans(b *testing.B) {
	for _, records := range []int{1_000_000, 10_000_000} {
		shop := sample.NewShop(1)
		shop.Step = 8 * time.Millisecond // Ten million take most of a day.
		root, work := imported(b, shop, request.Traces, records)
		stage(b, fmt.Sprint("import/", records), func(*testing.B) { work() })
		stage(b, fmt.Sprint("compact/", records), func(b *testing.B) {
			policy := upkeep.Policy{TargetSize: 256 << 20, All: true}
			spilled := watchSpills()
			_, err := upkeep.Compact(b.Context(), deltatable.New(root, table.Delta.Ref("traces"), 0), policy, nil)
			require.NoError(b, err)
			b.ReportMetric(float64(spilled())/(1<<20), "temporary-MiB")
			var largest int64
			for _, f := range tabletest.Open(b, root, "traces").Files {
				largest = max(largest, f.Size)
			}
			b.ReportMetric(float64(largest)/(1<<20), "largest-file-MiB")
		})
		stage(b, fmt.Sprint("export/", records), func(b *testing.B) {
			discard := func(_ context.Context, r *request.Request) error { return otlpfile.WriteFramed(io.Discard, r) }
			sent, err := (&replay.Export{Table: tabletest.Open(b, root, "traces"), Send: discard}).Run(b.Context())
			require.NoError(b, err)
			require.EqualValues(b, records, sent)
		})
	}
}

func BenchmarkLogs(b *testing.B) {
	shop := sample.NewShop(1)
	shop.Users, shop.Step = 1_050_000, 8*time.Millisecond
	root, work := imported(b, shop, request.Logs, 10_000_000)
	work()
	stage(b, "archive", func(b *testing.B) {
		job := archive.Job{
			From: root, To: root, Workspace: "w", Analytics: true, Last: vector.DayOf(time.Now()), FileSize: 256 << 20,
		}
		report, err := job.Run(b.Context())
		require.NoError(b, err)
		at := slices.IndexFunc(report.Lines, func(l archive.ReportLine) bool {
			return l.Table == "g_analytics_snapshot_users"
		})
		b.ReportMetric(float64(report.Lines[at].Rows), "users")
	})
}

// BenchmarkBacklog fills a journal while its table cannot be written, and drains it.
func BenchmarkBacklog(b *testing.B) {
	config, dir := settings.Default(), b.TempDir()
	tables, _ := service.BuildTables(&config)
	start := func(lake string) *ingest.Engine {
		options := service.EngineOptions(&config, tables, store.Local(vfs.OS, lake),
			journal.Options{FS: vfs.OS, Dir: dir, MaxSize: 10 << 30})
		options.Logger = zap.NewNop()
		engine, err := ingest.Start(b.Context(), options)
		require.NoError(b, err)
		return engine
	}
	engine, shop, sent := start(os.DevNull), sample.NewShop(1), int64(0)
	for ; engine.Status().JournalBytes < 2<<30; sent += 4000 {
		require.NoError(b, engine.Accept(b.Context(), shop.Next(request.Traces, 4000)))
	}
	require.NoError(b, engine.Abort())
	loopback.Measure(b, func() {
		engine = start(b.TempDir())
		require.NoError(b, engine.Stop(b.Context()))
	})
	require.Equal(b, sent, engine.Status().Tables[request.Traces].Committed.Records)
	b.ReportMetric(float64(sent), "records")
}

// BenchmarkObserve takes in 10,000 commits of a table that keeps 100 live files.
func BenchmarkObserve(b *testing.B) {
	lake := &loopback.Metered{Store: store.Local(vfs.OS, b.TempDir())}
	watched := store.Sub(lake, "watched")
	for version := range 10_000 {
		entry := fmt.Sprintf(`{"commitInfo":{"timestamp":%d,"operation":"WRITE"}}
{"add":{"path":"%d","stats":"%s"}}
{"remove":{"path":"%d"}}`,
			1_767_268_800_000+30_000*version, version, strings.Repeat(fmt.Sprint(version, " "), 300), version-100)
		if version == 0 {
			entry += "\n" + `{"protocol":{"minReaderVersion":1}}`
			entry += "\n" + `{"metaData":{"id":"x","schemaString":"{}"}}`
		}
		require.NoError(b, watched.Put(b.Context(), delta.EntryKey(int64(version)), store.Bytes([]byte(entry))))
	}
	options := observe.Options{Lake: lake, Watch: []string{observe.Self}}
	run := func() {
		_, err := observe.New(options).Run(b.Context())
		require.NoError(b, err)
	}
	loopback.Measure(b, run)
	lake.Requests.Store(0)
	run()
	b.ReportMetric(float64(lake.Requests.Load()), "requests-with-nothing-new")
}
