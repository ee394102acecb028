package datafile

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func TestAFileThatIsExpectedToBeSmallCollectsTermsOnlyForItsInlineIndex(t *testing.T) {
	batch := vectortest.RandomBatch(rand.New(rand.NewPCG(1, 2)), 100, 50, 1)
	options := Options{Index: index.Columns{Main: []string{"map"}}, InlineIndex: index.Columns{Main: []string{"text"}}}
	for size, want := range map[int64][]string{smallFile: {"text"}, smallFile + 1: {"map", "text"}} {
		w, err := NewWriter(io.Discard, batch.Schema(), options)
		require.NoError(t, err)
		w.ExpectSize(size)
		require.Equal(t, want, w.Format().IndexedColumns())
		require.NoError(t, w.Write(batch, nil))
		require.NoError(t, w.Close(nil))
		require.NotNil(t, w.Index().Inline)
	}
}
