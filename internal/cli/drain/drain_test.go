package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func newJob(t *testing.T) Job {
	job := Job{Settings: settings.Default(), Exporter: component.MustNewID("lakehouse"), Logger: zap.NewNop()}
	job.Settings.URL, job.Settings.Journal.Directory = t.TempDir(), t.TempDir()
	job.Settings.Commit.Interval = new(time.Hour)
	return job
}

func TestAFolderWithoutAJournalIsAFailure(t *testing.T) {
	tables, err := newJob(t).Run(t.Context())
	require.ErrorContains(t, err, "there is no journal in")
	require.Empty(t, tables)
}

func TestWhatACrashLeftIsCommittedOnce(t *testing.T) {
	job := newJob(t)
	root := store.Local(vfs.OS, job.Settings.URL)
	kept, err := service.JournalOptions(&job.Settings, job.Exporter)
	require.NoError(t, err)
	tables, err := service.BuildTables(&job.Settings)
	require.NoError(t, err)
	options := service.EngineOptions(&job.Settings, tables, root, kept)
	options.Logger = job.Logger
	engine, err := ingest.Start(t.Context(), options)
	require.NoError(t, err)
	r := sample.NewShop(1).Next(request.Logs, 5)
	require.NoError(t, engine.Accept(t.Context(), r))
	require.NoError(t, engine.Abort())

	for _, want := range []int{r.Records(), 0} {
		drained, err := job.Run(t.Context())
		require.NoError(t, err)
		committed := 0
		for _, table := range drained {
			committed += int(table.Committed.Records)
		}
		require.Equal(t, want, committed)
		require.Len(t, tabletest.Read(t, root, "logs", "otel_body"), r.Records())
	}
}
