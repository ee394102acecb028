package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var keptTables = flag.String("resends", "", "a folder in which TestResends keeps its tables, for other engines")

const (
	requestsPerSecond = 2000
	// The figures are of the time after the window has filled.
	fillTime, measuredTime = 11 * time.Minute, 7 * time.Minute
)

// balanced is some whole collectors behind a load balancer, with the default commit settings.
type balanced struct {
	name       string
	collectors int
	isOff      bool    // deduplicate: 0s
	resent     float64 // the share of requests that go to another collector too, a second later
}

// TestResends is a benchmark in simulated time, as TestManyCollectors is. It checks that each request is stored once.
func TestResends(t *testing.T) {
	if flag.Lookup("test.bench").Value.String() == "" {
		t.Skip("this runs only together with -bench")
	}
	columnartest.WarmUp()
	for _, b := range []balanced{
		{"8 off", 8, true, 0}, {"8", 8, false, 0}, {"8 with 0.01%", 8, false, 0.0001}, {"8 with 5%", 8, false, 0.05},
		{"32 off", 32, true, 0}, {"32", 32, false, 0},
		{"32 with 0.01%", 32, false, 0.0001}, {"32 with 5%", 32, false, 0.05},
	} {
		t.Run(b.name, func(t *testing.T) { synctest.Test(t, b.measure) })
	}
}

func (b balanced) start(t *testing.T, lake store.Store, committed func(string, time.Duration)) *ingest.Engine {
	config := settings.Default()
	columns := []settings.Column{{Name: "body", Type: "path", Path: "body"}}
	config.Tables = []settings.Table{{Name: "logs", Columns: columns}}
	if b.isOff {
		config.Deduplicate = new(time.Duration(0))
	}
	tables, err := service.BuildTables(&config)
	require.NoError(t, err)
	kept := journal.Options{FS: vfs.NewMemory(), Dir: "/journal", MaxSize: 1 << 30}
	options := service.EngineOptions(&config, tables, lake, kept)
	options.Logger, options.Committed = zap.NewNop(), committed
	engine, err := ingest.Start(t.Context(), options)
	require.NoError(t, err)
	return engine
}

func (b balanced) measure(t *testing.T) {
	root := store.Local(vfs.OS, filepath.Join(cmp.Or(*keptTables, t.TempDir()), strings.ReplaceAll(b.name, " ", "-")))
	lake, before := &loopback.Metered{Store: root, Delay: requestTime}, liveHeap()
	var commits, sent atomic.Int64
	var engines []*ingest.Engine
	for range b.collectors {
		engines = append(engines, b.start(t, lake, func(string, time.Duration) { commits.Add(1) }))
	}
	end := time.Now().Add(fillTime + measuredTime)
	var senders sync.WaitGroup
	for i := range engines {
		senders.Go(func() { sent.Add(b.send(t, engines, i, end)) })
	}

	time.Sleep(fillTime)
	for _, counter := range []*atomic.Int64{&lake.Requests, &lake.Dear, &commits} {
		counter.Store(0)
	}
	var longestWait time.Duration
	for ; time.Now().Before(end); time.Sleep(time.Second) {
		for _, engine := range engines {
			if oldest := engine.Status().Tables[0].Oldest; !oldest.IsZero() {
				longestWait = max(longestWait, time.Since(oldest))
			}
		}
	}
	all, dear, made := float64(lake.Requests.Load()), float64(lake.Dear.Load()), float64(commits.Load())
	senders.Wait()
	memory := (liveHeap() - before) / float64(b.collectors)
	for _, engine := range engines {
		require.NoError(t, engine.Stop(t.Context()))
	}

	rows, _ := table.RowsOf(tabletest.Open(t, root, "logs").Files)
	require.Equal(t, sent.Load(), rows)
	month := float64(30 * 24 * time.Hour / measuredTime)
	longestLog, log, saved := logSizes(t, store.Sub(root, "logs"))
	t.Logf("%.1f requests a commit, $%.2f a month; a record waits at most %s; %.0f MiB of heap a collector; "+
		"at most %.1f MB of log after a checkpoint; for each request, %.1f bytes of log and %.1f of saved digests",
		all/made, month*(dear*0.005+(all-dear)*0.0004)/1000, longestWait.Round(time.Second), memory/(1<<20),
		longestLog/1e6, log/float64(rows), saved/float64(rows))
}

// send returns how many different requests it has sent, of one log each.
func (b balanced) send(t *testing.T, engines []*ingest.Engine, own int, end time.Time) (sent int64) {
	dice := rand.New(rand.NewPCG(uint64(own), 0))
	time.Sleep(time.Duration(dice.Int64N(int64(commitInterval))))
	offer := func(to int, uid string) {
		r := request.New(request.Logs)
		r.Envelope = request.NewEnvelope()
		r.AppendScope("", "").AppendEmpty()
		r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Attributes().PutStr("log.record.uid", uid)
		assert.NoError(t, engines[to].Accept(t.Context(), r))
	}
	var resends sync.WaitGroup
	defer resends.Wait()
	for ; time.Now().Before(end); time.Sleep(time.Second * time.Duration(b.collectors) / requestsPerSecond) {
		uid := fmt.Sprint(own, "/", sent)
		offer(own, uid)
		sent++
		if dice.Float64() < b.resent {
			other := (own + 1 + dice.IntN(len(engines)-1)) % len(engines)
			resends.Go(func() {
				time.Sleep(time.Second)
				offer(other, uid)
			})
		}
	}
	return sent
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // A pool lets go of its content only at the second.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// logSizes returns the most bytes of entries that have followed a checkpoint, those of all, and those of saved digests.
func logSizes(t *testing.T, folder store.Store) (longest, all, saved float64) {
	objects, err := folder.List(t.Context(), "", true)
	require.NoError(t, err)
	var sinceCheckpoint float64
	for _, object := range objects {
		switch size := float64(object.Size); {
		case strings.HasPrefix(object.Key, digests.Folder):
			saved += size
		case strings.HasSuffix(object.Key, ".checkpoint.parquet"):
			sinceCheckpoint = 0
		case strings.HasPrefix(object.Key, delta.LogFolder) && strings.HasSuffix(object.Key, ".json"):
			all, sinceCheckpoint = all+size, sinceCheckpoint+size
			longest = max(longest, sinceCheckpoint)
		}
	}
	return longest, all, saved
}
