package ingest_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func layoutOf(t *testing.T, signal request.Signal) *rows.Layout {
	columns := map[request.Signal][]rows.Column{signal: rows.Schemas[0].Columns(signal, nil)}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	return layout
}

func filesWith(t *testing.T, fsys vfs.FS, dir, text string) (names []string) {
	folder := store.Local(fsys, dir)
	objects, err := folder.List(t.Context(), "", true)
	require.NoError(t, err)
	for _, object := range objects {
		if data, _ := store.Get(t.Context(), folder, object.Key); bytes.Contains(data, []byte(text)) {
			names = append(names, filepath.Base(object.Key))
		}
	}
	return names
}

// Two tables that commit at different moments keep the journal from ever being empty.
func TestACommittedRecordSoonLeavesAJournalThatIsNeverEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t, &sink{}, &sink{})
		o.Tables[1].Layout = layoutOf(t, request.Traces)
		o.Commit.Interval, o.Journal.MaxSize, o.Deduplicate.Window = 30*time.Second, 10<<30, time.Hour
		engine, shop, marked := start(t, o), sample.NewShop(1), logs(1)
		marked.Logs.ResourceLogs().At(0).SetSchemaUrl("to be erased")
		require.NoError(t, engine.Accept(t.Context(), marked))
		require.Len(t, filesWith(t, o.Journal.FS, o.Journal.Dir, "to be erased"), 1)

		for began := time.Now(); time.Since(began) < time.Minute+o.Commit.Interval; {
			for _, signal := range []request.Signal{request.Logs, request.Traces} {
				time.Sleep(4 * time.Second)
				require.NoError(t, engine.Accept(t.Context(), shop.Next(signal, 1)))
			}
		}
		require.Empty(t, filesWith(t, o.Journal.FS, o.Journal.Dir, "to be erased"))
		require.NoError(t, engine.Stop(t.Context()))
	})
}
