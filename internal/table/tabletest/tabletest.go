// Package tabletest fills and reads tables, for the tests of the packages that work on them.
package tabletest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Memory returns an empty lake.
func Memory() store.Store { return store.Local(vfs.NewMemory(), "/lake") }

// Append commits rows to a Delta table, as ingested today. They are structs with an otel_date.
func Append[T any](t testing.TB, root store.Store, name string, rows ...T) {
	t.Helper()
	var batch vector.Structs[T]
	for _, row := range rows {
		batch.Add(&row)
	}
	Commit(t, root, table.Delta.Ref(name), vector.DayOf(time.Now()), vector.SchemaOf[T](), batch.Take())
}

// Commit adds a batch to a table.
func Commit(
	t testing.TB, root store.Store, ref table.Ref, ingested vector.Day, schema *arrow.Schema, batch arrow.RecordBatch,
) {
	t.Helper()
	CommitAs(t, "test", root, ref, ingested, schema, batch)
}

// CommitAs is Commit for a writer of some name.
func CommitAs(
	t testing.TB, writer string, root store.Store, ref table.Ref, ingested vector.Day, schema *arrow.Schema,
	batch arrow.RecordBatch,
) {
	t.Helper()
	bookmarks := store.Sub(root, table.StateFolder+"test")
	options := table.SinkOptions{Schema: schema, Partitions: []string{"otel_date"}, Bookmarks: bookmarks}
	sink := laketable.New(root, ref, 0).NewSink(options)
	require.NoError(t, sink.Open(t.Context()))
	position, err := sink.Position(t.Context(), writer)
	require.NoError(t, err)
	pending := sink.Begin(ingested, table.RetryAFewTimes)
	require.NoError(t, pending.Write(t.Context(), batch))
	_, err = pending.Commit(t.Context(), table.Step{Writer: writer, From: position, To: position + 1})
	require.NoError(t, err)
}

// Open returns a table as it is now.
func Open(t testing.TB, root store.Store, name string) *table.Snapshot {
	t.Helper()
	ref, err := laketable.Find(t.Context(), root, name)
	require.NoError(t, err)
	snapshot, err := laketable.Open(t.Context(), root, ref, table.View{})
	require.NoError(t, err)
	return snapshot
}

// Read returns each row of a table as the named cells, with spaces between them.
func Read(t testing.TB, root store.Store, name string, columns ...string) []string {
	t.Helper()
	snapshot := Open(t, root, name)
	return Scan(t, snapshot, scanner.Scan{Files: snapshot.Files}, columns...)
}

// Scan is Read for some of a snapshot's rows.
func Scan(t testing.TB, from *table.Snapshot, scan scanner.Scan, columns ...string) (rows []string) {
	t.Helper()
	require.NoError(t, scanner.EachBatch(t.Context(), from, scan, func(batch arrow.RecordBatch, live []int32) error {
		for _, row := range live {
			var cells []string
			for _, column := range columns {
				cells = append(cells, fmt.Sprint(vector.Value(vector.Named(batch, column), int(row))))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		return nil
	}))
	return rows
}

// RewriteAll writes each file of a table anew with the same rows. Those of an archive keep their names.
func RewriteAll(t testing.TB, root store.Store, ref table.Ref) {
	t.Helper()
	all := func(_ context.Context, part *table.Snapshot) ([]table.File, error) { return part.Files, nil }
	revision := rewriter.Revision{Operation: table.Update, Pick: all}
	done, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
	require.NoError(t, err)
	require.NotZero(t, done.Files)
}
