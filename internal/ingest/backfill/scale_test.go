package backfill_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// TestManyFilesLeaveACheckpointSmall imports a million files if it runs together with -bench.
func TestManyFilesLeaveACheckpointSmall(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow; make race runs it")
	}
	count := 61_000
	if flag.Lookup("test.bench").Value.String() != "" {
		count = 1_000_000
	}
	files := make([]backfill.File, count)
	for i := range files {
		const message = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"intValue":"%d"}}]}]}]}`
		files[i] = fileOf("a.json", fmt.Sprintf(message, i))
	}
	root := tabletest.Memory()
	importAll := func(files []backfill.File) int64 {
		began, importer := time.Now(), newImporter(t, root, "delta", 0)
		_, err := importer.Run(t.Context(), files)
		require.NoError(t, err)
		t.Logf("importing %d files took %s", len(files), time.Since(began).Round(time.Millisecond))
		return importer.Imported()["logs"]
	}
	require.EqualValues(t, count, importAll(files))
	require.Zero(t, importAll(files))
	require.Zero(t, importAll(files[:1]))
	stored, _ := table.RowsOf(tabletest.Open(t, root, "logs").Files)
	require.EqualValues(t, count, stored)

	log := delta.NewTable(store.Sub(root, "logs"))
	require.NoError(t, log.Refresh(t.Context()))
	require.LessOrEqual(t, len(log.Txns), 110_000)
	require.NoError(t, log.Checkpoint(t.Context()))
	key := strings.Replace(delta.EntryKey(log.Version), "json", "checkpoint.parquet", 1)
	checkpoint, err := log.Store.Stat(t.Context(), key)
	require.NoError(t, err)
	t.Logf("the checkpoint has %d txns and %d files in %d bytes", len(log.Txns), log.FileCount(), checkpoint.Size)
}
