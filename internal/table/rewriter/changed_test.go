package rewriter_test

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAChangeInADeletedRowCounts(t *testing.T) {
	root, events := tabletest.Memory(), make([]tabletest.Event, 100)
	events[0].Name = "secret"
	tabletest.Append(t, root, "t", events...)
	s, allButOne := tabletest.Open(t, root, "t"), roaring64.New()
	allButOne.AddRange(0, 99)
	s = s.WithFiles(s.Drop(allButOne))
	changed, err := rewriter.Changed(t.Context(), s, func(table.File) table.EditBatch {
		return func(batch arrow.RecordBatch) (arrow.RecordBatch, bool) {
			return batch, vector.Text(vector.Named(batch, "name"), 0) == "secret"
		}
	})
	require.NoError(t, err)
	require.Equal(t, s.Files, changed)
}
