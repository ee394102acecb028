package datafile

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type texts struct {
	Text string            `json:"text"`
	List []string          `json:"list"`
	Map  map[string]string `json:"map"`
}

// sharingFile has the value in every row: by itself, in a list, and as a map's key and value.
func sharingFile(t testing.TB, value string, rows int) []byte {
	b := vector.NewBuilder(vector.SchemaOf[texts]())
	text, list, pairs := b.Column(0), b.Column(1), b.Column(2)
	textID, elementID := text.Dictionary.Add(value), list.Items.Dictionary.Add(value)
	keyID, itemID := pairs.Keys.Dictionary.Add(value), pairs.Items.Dictionary.Add(value)
	for range rows {
		text.SetInt(textID)
		list.Open()
		list.Items.SetInt(elementID)
		list.EndItem()
		pairs.Open()
		pairs.AddEntries([]int32{keyID}, []int32{itemID})
		b.EndRow()
	}
	return writeFile(t, vector.SchemaOf[texts](), b.Batch())
}

func writeFile(t testing.TB, schema *arrow.Schema, batch arrow.RecordBatch) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, schema, Options{})
	require.NoError(t, err)
	require.NoError(t, w.Write(batch, nil))
	require.NoError(t, w.Close(nil))
	return file.Bytes()
}

func scanFile(t testing.TB, file []byte, want *arrow.Schema, visit func(batch arrow.RecordBatch, first int)) {
	reader, err := Open(bytes.NewReader(file))
	require.NoError(t, err)
	require.NoError(t, reader.Scan(t.Context(), want, func(batch arrow.RecordBatch, first int64) error {
		visit(batch, int(first))
		return nil
	}))
}

func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestASharedValueIsHeldOnceFromReaderToBuilder(t *testing.T) {
	const rows = 20_000
	value, schema := strings.Repeat("v", 1<<20), vector.SchemaOf[texts]()
	file := sharingFile(t, value, rows)
	held, stats := vector.NewBuilder(schema), NewStats(schema, nil)
	var memos [4]vector.Memo[int]
	looks := 0
	look := func(text string) int {
		looks++
		return len(text)
	}
	used := allocated(func() {
		scanFile(t, file, schema, func(batch arrow.RecordBatch, _ int) {
			held.AppendRows(batch, vector.Sequence(nil, int(batch.NumRows())))
			stats.Observe(batch)
			list, pairs := batch.Column(1).(*array.List), batch.Column(2).(*array.Map)
			for i, leaf := range []arrow.Array{batch.Column(0), list.ListValues(), pairs.Keys(), pairs.Items()} {
				require.Equal(t, len(value), memos[i].Over(leaf, look)(leaf.Len()-1))
			}
		})
	})
	require.Equal(t, len(memos), looks, "every batch has the same dictionaries")
	require.Less(t, used, 80<<20)
	require.Equal(t, rows, held.Rows())
	require.Less(t, held.Size(), 5<<20)
	least, _ := stats.Columns[0].Bounds()
	require.True(t, least == value)
}

func TestADictionaryThatRepeatsAnEntryReadsBack(t *testing.T) {
	schema := vector.SchemaOf[texts]()
	b := vector.NewBuilder(schema)
	var want, got []string
	for _, value := range []string{"a", "a", "b", "c"} {
		for range 5000 { // so many distinct values that the builder stops looking for repeats, and forgets the last
			b.Column(0).Dictionary.Add(fmt.Sprint(b.Column(0).Dictionary.Len()))
		}
		id := b.Column(0).Dictionary.Add(value)
		for range 10 {
			b.Column(0).SetInt(id)
			b.EndRow()
			want = append(want, value)
		}
	}
	scanFile(t, writeFile(t, schema, b.Batch()), schema, func(batch arrow.RecordBatch, _ int) {
		require.Equal(t, 4, batch.Column(0).(*array.Dictionary).Dictionary().Len())
		for i := range int(batch.NumRows()) {
			got = append(got, strings.Clone(vector.Text(batch.Column(0), i)))
		}
	})
	require.Equal(t, want, got)
}

func TestAChunkThatFellBackToPlainValuesReadsBack(t *testing.T) {
	for length, shared := range map[int]bool{1: false, 4 << 10: true} {
		valueAt := func(row int) string {
			switch {
			case row < 1500:
				return strings.Repeat("v", length)
			case row%7 == 0:
				return ""
			}
			return fmt.Sprint("distinct value ", row)
		}
		var rows vector.Structs[texts]
		for row := range 4000 {
			rows.Add(&texts{Text: valueAt(row), Map: map[string]string{"k": valueAt(row)}})
		}
		var file bytes.Buffer
		schema := vector.SchemaOf[texts]()
		properties := parquet.NewWriterProperties(parquet.WithDictionaryPageSizeLimit(16 << 10))
		w, err := pqarrow.NewFileWriter(schema, &file, properties, pqarrow.DefaultWriterProps())
		require.NoError(t, err)
		require.NoError(t, w.Write(rows.Take()))
		require.NoError(t, w.Close())
		scanFile(t, file.Bytes(), schema, func(batch arrow.RecordBatch, first int) {
			require.Equal(t, shared, batch.Column(0).DataType().ID() == arrow.DICTIONARY)
			for i := range int(batch.NumRows()) {
				require.Equal(t, valueAt(first+i), vector.Value(batch.Column(0), i))
				require.Equal(t, map[string]any{"k": valueAt(first + i)}, vector.Value(batch.Column(2), i))
			}
		})
	}
}

func TestTheGeneralWriterStoresASharedValueOnce(t *testing.T) {
	type withStruct struct {
		texts
		Extra *texts `json:"extra"`
	}
	value, schema := strings.Repeat("v", 1<<20), vector.SchemaOf[withStruct]()
	var file bytes.Buffer
	w, err := NewWriter(&file, schema, Options{Thorough: true})
	require.NoError(t, err)
	scanFile(t, sharingFile(t, value, 20), schema, func(batch arrow.RecordBatch, _ int) {
		require.NoError(t, w.Write(batch, nil))
	})
	require.NoError(t, w.Close(nil))
	reader, err := Open(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	require.EqualValues(t, 20, reader.Rows())
	require.Less(t, reader.file.RowGroup(0).ByteSize(), int64(5<<20))
	scanFile(t, file.Bytes(), schema, func(batch arrow.RecordBatch, _ int) {
		var row withStruct
		vector.ReadStruct(batch, int(batch.NumRows())-1, &row)
		require.True(t, row.Text == value && row.List[0] == value && row.Map[value] == value)
	})
}

func TestTheSameRowsAndNotesGiveTheSameBytes(t *testing.T) {
	pairs := map[string]string{}
	for i := range 20 {
		pairs[fmt.Sprint(i)] = "value"
	}
	for _, ownPages := range []bool{true, false} {
		var files [2]bytes.Buffer
		for i := range files {
			var rows vector.Structs[texts]
			rows.Add(&texts{Map: pairs})
			w, err := newWriter(&files[i], vector.SchemaOf[texts](), Options{}, ownPages)
			require.NoError(t, err)
			require.NoError(t, w.Write(rows.Take(), nil))
			require.NoError(t, w.Close(pairs))
		}
		require.Equal(t, files[0].Bytes(), files[1].Bytes())
	}
}
