package main

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

var weeks = flag.Int("weeks", 0, "measure an exporter's memory for so many simulated weeks")

// TestMemoryOverWeeks runs a whole exporter with all its jobs, and logs what it holds at each noon.
// The lake is on the disk, so that it is no part of the heap.
func TestMemoryOverWeeks(t *testing.T) {
	if *weeks == 0 {
		t.Skip("give -weeks")
	}
	columnartest.WarmUp()
	disk := vfs.OS
	vfs.OS = simulatedDisk{disk}
	defer func() { vfs.OS = disk }()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(12 * time.Hour)
		exporter, shop := startWithEveryJob(t), sample.NewShop(1)
		for day := range 7 * *weeks {
			for end := time.Now().Add(24 * time.Hour); time.Now().Before(end); time.Sleep(time.Minute) {
				shop.Now = time.Now()
				require.NoError(t, exporter.Accept(t.Context(), shop.Next(request.Logs, 10)))
			}
			synctest.Wait()
			for _, job := range exporter.Jobs() {
				require.Zero(t, job.Failures, "%s: %v", job.Name, job.Err)
			}
			t.Logf("day %d: %.1f MiB and %d goroutines", day+1, liveHeap()/(1<<20), runtime.NumGoroutine())
		}
		require.NoError(t, exporter.Stop(t.Context()))
	})
}

// startWithEveryJob makes the intervals ten times their defaults, so that a day takes seconds.
func startWithEveryJob(t *testing.T) *service.Service {
	type keys = map[string]any
	dir, config := t.TempDir(), settings.Default()
	require.NoError(t, confmap.NewFromStringMap(keys{
		"url": filepath.Join(dir, "lake"), "tables": []any{keys{"name": "logs"}}, "retention": "168h",
		"commit": keys{"interval": "5m"}, "upkeep": keys{"interval": "50m"}, "iceberg": keys{"interval": "10m"},
		"archive": keys{"url": filepath.Join(dir, "archive")},
		"observe": keys{"tables": []any{"self"}, "interval": "50m"},
	}).Unmarshal(&config))
	require.NoError(t, service.Check(&config))
	id, telemetry := component.MustNewID("lakehouse"), componenttest.NewNopTelemetrySettings()
	exporter, err := service.Start(t.Context(), &config, id, telemetry)
	require.NoError(t, err)
	return exporter
}

// simulatedDisk dates its files by the simulated clock, and saves the time that syncs take.
type simulatedDisk struct{ vfs.FS }

func (simulatedDisk) SyncDir(string) error { return nil }

func (d simulatedDisk) Create(name string) (vfs.File, error) {
	file, err := d.FS.Create(name)
	return simulatedFile{file, name}, err
}

type simulatedFile struct {
	vfs.File
	name string
}

func (f simulatedFile) Sync() error { return os.Chtimes(f.name, time.Now(), time.Now()) }
