package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func start(t *testing.T, config settings.Lake) *Service {
	require.NoError(t, Check(&config))
	s, err := Start(t.Context(), &config, component.MustNewID("lakehouse"), componenttest.NewNopTelemetrySettings())
	require.NoError(t, err)
	return s
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond)
}

type host struct {
	component.Host
	status atomic.Int32
}

func (h *host) Report(event *componentstatus.Event) { h.status.Store(int32(event.Status())) }

func TestHealthFollowsTheTables(t *testing.T) {
	config, h := settings.Default(), &host{}
	config.URL, config.Commit.Records = t.TempDir(), 1
	s := start(t, config)
	s.ReportTo(h)
	obstacle := filepath.Join(config.URL, "logs")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	require.NoError(t, s.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 10)))
	eventually(t, func() bool { return h.status.Load() == int32(componentstatus.StatusRecoverableError) })
	require.NoError(t, os.Remove(obstacle))
	eventually(t, func() bool { return h.status.Load() == int32(componentstatus.StatusOK) })
	require.NoError(t, s.Stop(t.Context()))
}

func TestTheDailyJobsCatchUpBeforeRetentionDropsADay(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		config, dir := settings.Default(), t.TempDir()
		config.URL, config.Format = filepath.Join(dir, "hot"), format
		s, old := start(t, config), sample.NewShop(1).Next(request.Logs, 10)
		old.Time = time.Now().Add(-96 * time.Hour)
		require.NoError(t, s.Engine.Accept(t.Context(), old))
		require.NoError(t, s.Stop(t.Context()))

		require.NoError(t, os.WriteFile(filepath.Join(dir, "unreachable"), nil, 0o600))
		config.Retention, config.Upkeep.Interval = time.Hour, 5*time.Millisecond
		archive := config.Archive.GetOrInsertDefault()
		archive.URL = filepath.Join(dir, "cold")
		archive.Replicas = []string{filepath.Join(dir, "unreachable"), filepath.Join(dir, "replica")}
		s = start(t, config)
		eventually(t, func() bool {
			logs, err := NewTable(&config, s.Lake, "logs").Snapshot(t.Context(), table.View{})
			return err == nil && len(logs.Files) == 0 && len(s.Jobs()) == 4
		})
		failed := slices.DeleteFunc(s.Jobs(), func(run JobRun) bool { return run.Err == nil })
		require.NoError(t, s.Stop(t.Context()))
		require.Len(t, failed, 1)
		require.True(t, strings.HasSuffix(failed[0].Name, "/unreachable"))
		partition := "*/archive_date=" + old.Time.UTC().Format(time.DateOnly)
		for _, table := range []string{"logs", "log_batches"} {
			files, _ := filepath.Glob(filepath.Join(dir, "replica/archive", table, partition, "*.parquet"))
			require.Len(t, files, 1, format)
			for _, archive := range []string{"cold", "replica"} {
				month := old.Time.UTC().Format("2006-01")
				require.FileExists(t, filepath.Join(dir, archive, "_lakehouse/index", table, month+".json.gz"))
			}
		}
	}
}

func TestAStopGivesUpTheUpkeepLeases(t *testing.T) {
	config := settings.Default()
	config.URL, config.Upkeep.Interval = t.TempDir(), 5*time.Millisecond
	s := start(t, config)
	leases := func() []string {
		found, _ := filepath.Glob(filepath.Join(config.URL, "_lakehouse/upkeep/delta/*/lease.json"))
		return found
	}
	eventually(t, func() bool { return len(leases()) == 3 })
	require.NoError(t, s.Stop(t.Context()))
	require.Empty(t, leases())
}

func TestARemovedTableIsGivenItsBacklogAsItWasDefined(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		config := settings.Default()
		config.URL, config.Format = t.TempDir(), format
		config.Tables = []settings.Table{{Name: "logs"}, {
			Name: "picked", Signals: []string{"logs"}, Where: `log.body != "b"`, Retention: new(time.Hour),
			Columns: []settings.Column{
				{Name: "line", Type: "path", Path: "body"},
				{Name: "n", Type: "path", Path: "attributes.n", DataType: "long", DefaultValue: 1<<53 + 1},
			},
		}}
		s := start(t, config)
		require.NoError(t, s.Accept(t.Context(), rowstest.Logs("a", "b")))
		s.cancel()
		require.NoError(t, s.Engine.Abort())

		config.Tables = config.Tables[:1]
		s = start(t, config)
		require.NoError(t, s.Accept(t.Context(), rowstest.Logs("c")))
		require.NoError(t, s.Stop(t.Context()))
		require.Equal(t, []string{"a"}, tabletest.Read(t, s.Lake, "picked", "line"))
		require.Equal(t, []string{"9007199254740993"}, tabletest.Read(t, s.Lake, "picked", "n"))
		require.Equal(t, []string{"a", "b", "c"}, tabletest.Read(t, s.Lake, "logs", "otel_body"))
	}
}
