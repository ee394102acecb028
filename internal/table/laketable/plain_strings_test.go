package laketable_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// appendDistinct commits rows whose names all differ.
func appendDistinct(t *testing.T, root store.Store, ref table.Ref, writer string, plainStrings bool) {
	var batch vector.Structs[tabletest.Event]
	for i := range 20 {
		batch.Add(&tabletest.Event{Name: fmt.Sprint(writer, i)})
	}
	sink := laketable.New(root, ref, 0).NewSink(table.SinkOptions{
		Schema: vector.SchemaOf[tabletest.Event](), Partitions: []string{"otel_date"},
		Bookmarks: tabletest.Memory(), Style: table.Style{PlainStrings: plainStrings},
	})
	require.NoError(t, sink.Open(t.Context()))
	pending := sink.Begin(0, table.RetryAFewTimes)
	require.NoError(t, pending.Write(t.Context(), batch.Take()))
	_, err := pending.Commit(t.Context(), table.Step{Writer: writer, To: 1})
	require.NoError(t, err)
}

// withDeltaLengths counts the files that use that encoding.
func withDeltaLengths(t *testing.T, s *table.Snapshot) (count int) {
	for _, f := range s.Files {
		r, err := file.NewParquetReader(store.RandomAccess(t.Context(), s.Store, f.Key, f.Size))
		require.NoError(t, err)
		chunk, err := r.MetaData().RowGroup(0).ColumnChunk(r.MetaData().Schema.ColumnIndexByName("name"))
		require.NoError(t, err)
		if slices.Contains(chunk.Encodings(), parquet.Encodings.DeltaLengthByteArray) {
			count++
		}
	}
	return count
}

func TestPlainStringsAreStoredWithTheTable(t *testing.T) {
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		appendDistinct(t, root, ref, "a", false)
		require.False(t, tabletest.Open(t, root, "events").PlainStrings)
		appendDistinct(t, root, ref, "b", true)
		snapshot := tabletest.Open(t, root, "events")
		require.True(t, snapshot.PlainStrings)
		require.Equal(t, 1, withDeltaLengths(t, snapshot))
		require.Subset(t, tabletest.Read(t, root, "events", "name"), []string{"a0", "a19", "b0", "b19"})
	})
}

func TestPlainStringsHoldForEveryLaterWriterOfADeltaTable(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	appendDistinct(t, root, ref, "a", true)
	appendDistinct(t, root, ref, "b", false)
	before := tabletest.Open(t, root, "events")
	require.Zero(t, withDeltaLengths(t, before))
	_, err := laketable.New(root, ref, 0).Rewrite(t.Context(),
		table.Rewrite{From: before, Inputs: before.Files, Tier: 1})
	require.NoError(t, err)
	require.Zero(t, withDeltaLengths(t, tabletest.Open(t, root, "events")))
}
