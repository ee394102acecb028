package datafile

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func TestOneBlockAnswersAsTheWholeBloomFilterDoes(t *testing.T) {
	for _, count := range []int{1, 250, 20_000} {
		var file bytes.Buffer
		var rows vector.Structs[vectortest.Cells]
		w, _ := NewWriter(&file, vector.SchemaOf[vectortest.Cells](), Options{Bloom: []string{"text"}})
		for i := range count {
			rows.Add(&vectortest.Cells{Text: new(fmt.Sprint("id-", i))})
		}
		require.NoError(t, w.Write(rows.Take(), nil))
		require.NoError(t, w.Close(nil))
		reader, err := Open(bytes.NewReader(file.Bytes()))
		require.NoError(t, err)
		filters, err := reader.file.GetBloomFilterReader().RowGroup(0)
		require.NoError(t, err)
		whole, err := filters.GetColumnBloomFilter(reader.topLevel("text").ColIndex)
		require.NoError(t, err)

		var ruledOut int
		for i := range count + 1000 {
			value := fmt.Sprint("id-", i)
			block, ok := reader.BloomBlock(reader.RowGroups()[0], "text", value)
			require.True(t, ok)
			lacks, err := reader.BloomLacks(block, value)
			require.NoError(t, err)
			require.Equal(t, !whole.CheckHash(metadata.GetHash(whole.Hasher(), parquet.ByteArray(value))), lacks)
			require.False(t, lacks && i < count)
			if lacks {
				ruledOut++
			}
		}
		require.Greater(t, ruledOut, 950)
	}
}
