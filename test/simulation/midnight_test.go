package simulation

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// The schedules call each job themselves. Here three whole services keep their own timetable,
// from 22:00 on one day until 03:00 two days later, and one of them is restarted every five hours.
func TestCollectorsCarryOnOverTwoMidnights(t *testing.T) {
	// The files have the real clock's times, so fake time starts near it.
	evening := time.Now().UTC().Truncate(24 * time.Hour).Add(22 * time.Hour)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(evening))
		dir := t.TempDir()
		var services [3]*service.Service
		for i := range services {
			services[i] = startService(t, dir, i)
		}
		var sent [3][]string // by day
		for n := 0; time.Since(evening) < 29*time.Hour; n++ {
			day := int(time.Since(evening.Truncate(24*time.Hour)) / (24 * time.Hour))
			require.NoError(t, services[n%3].Accept(t.Context(), distro.NumberedLogs(fmt.Sprint(n))))
			for i := range 10 {
				sent[day] = append(sent[day], fmt.Sprint(n, "/", i))
			}
			time.Sleep(10 * time.Minute)
			if n%30 == 29 {
				stopService(t, services[2])
				services[2] = startService(t, dir, 2)
			}
		}
		for _, s := range services {
			stopService(t, s)
		}

		// Retention has dropped the first day, and the third is not archived until it ends.
		lake := store.Local(vfs.OS, filepath.Join(dir, "lake"))
		require.ElementsMatch(t, slices.Concat(sent[1], sent[2]), tabletest.Read(t, lake, "logs", "otel_body"))
		for _, folder := range []string{"archive", "replica"} {
			root := store.Local(vfs.OS, filepath.Join(dir, folder))
			require.ElementsMatch(t, slices.Concat(sent[0], sent[1]), tabletest.Read(t, root, "logs", "otel_body"))
		}
		icebergtest.RequireLevel(t, lake, "logs")
	})
}

func startService(t *testing.T, dir string, number int) *service.Service {
	config := settings.Default()
	config.URL = filepath.Join(dir, "lake")
	config.Journal.Directory = filepath.Join(dir, fmt.Sprint("journal-", number))
	config.Tables = []settings.Table{{Name: "logs"}}
	config.Commit.Interval = new(25 * time.Minute) // so that records wait at midnight
	config.Retention = 24 * time.Hour
	config.Iceberg.GetOrInsertDefault().Interval = 10 * time.Minute
	archive := config.Archive.GetOrInsertDefault()
	archive.URL, archive.Replicas = filepath.Join(dir, "archive"), []string{filepath.Join(dir, "replica")}
	require.NoError(t, service.Check(&config))
	id := component.MustNewID("lakehouse")
	s, err := service.Start(t.Context(), &config, id, componenttest.NewNopTelemetrySettings())
	require.NoError(t, err)
	return s
}

// stopService fails if any of the service's jobs has failed since its start.
func stopService(t *testing.T, s *service.Service) {
	require.NotEmpty(t, s.Jobs())
	for _, job := range s.Jobs() {
		require.Zero(t, job.Failures, "%s: %v", job.Name, job.Err)
	}
	require.NoError(t, s.Stop(t.Context()))
}
