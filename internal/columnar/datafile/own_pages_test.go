package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func requireSameRows(t *testing.T, want, got arrow.RecordBatch) {
	require.NoError(t, array.ValidateRecordFull(got))
	require.Equal(t, want.NumRows(), got.NumRows())
	for row := range int(want.NumRows()) {
		if spell(want, row) != spell(got, row) {
			require.Equal(t, spell(want, row), spell(got, row), "row %d", row)
		}
	}
}

func TestOurOwnDecoderReadsEveryEncodingThatWeWrite(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(5, 6)), vector.SchemaOf[cells]()
	for i, distinct := range []int{1, 2, 7, 100, 300, 1000, 50_000, 1 << 40} {
		batch := randomBatch(rng, 1+rng.IntN(3000), distinct, 1+i%3*10)
		if i%4 > 1 {
			interned := vector.NewBuilder(schema)
			interned.AppendRows(batch, vector.Sequence(nil, int(batch.NumRows())))
			batch = interned.Batch()
		}
		var file bytes.Buffer
		w, err := NewWriter(&file, schema, Options{DeltaLengths: i%2 == 0})
		require.NoError(t, err)
		require.NoError(t, w.Write(batch, nil))
		require.NoError(t, w.Close(nil))
		reader, err := Open(bytes.NewReader(file.Bytes()))
		require.NoError(t, err)
		read, ok := reader.readOwnPages(0, schema)
		require.True(t, ok)
		requireSameRows(t, batch, read)

		unpacked, err := Unpack(Pack(nil, batch, vector.Sequence(nil, int(batch.NumRows()))), schema)
		require.NoError(t, err)
		requireSameRows(t, batch, unpacked)
	}
}

func TestColumnsThatAFileLacksDoNotEachTakeMemory(t *testing.T) {
	const rows = 1000
	fields := []arrow.Field{{Name: "stored", Type: vector.Long, Nullable: true}}
	stored := arrow.NewSchema(fields, nil)
	b := vector.NewBuilder(stored)
	for range rows {
		b.EndRow()
	}
	var file bytes.Buffer
	w, err := NewWriter(&file, stored, Options{})
	require.NoError(t, err)
	require.NoError(t, w.Write(b.Batch(), nil))
	require.NoError(t, w.Close(nil))
	for i := range 100 {
		kind := []arrow.DataType{vector.Long, vector.String}[i%2]
		fields = append(fields, arrow.Field{Name: fmt.Sprint("added", i), Type: kind, Nullable: true})
	}
	reader, err := Open(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	wider := arrow.NewSchema(fields, nil)
	batch, ok := reader.readOwnPages(0, wider)
	require.True(t, ok)
	require.True(t, wider.Equal(batch.Schema()))
	distinct := map[arrow.ArrayData]bool{}
	for _, column := range batch.Columns() {
		require.Equal(t, rows, column.NullN())
		distinct[column.Data()] = true
	}
	require.Equal(t, 3, len(distinct))
}

func TestIndexesOfEachWidthReadBack(t *testing.T) {
	for _, entries := range []int{1, 256, 257, 1 << 16, 1<<16 + 1} {
		for _, run := range []int{1, 50} {
			ids, back := make([]int32, 40_001), make([]int32, 40_001)
			for i := range ids {
				ids[i] = int32(entries - 1 - i/run*7%entries)
			}
			readIndexes(back, appendIndexes(nil, ids, entries), entries)
			require.Equal(t, ids, back)
		}
	}
}

// FuzzDecoder damages our pages. The decoder must refuse them, or give valid Arrow.
func FuzzDecoder(f *testing.F) {
	rng, schema := rand.New(rand.NewPCG(7, 8)), vector.SchemaOf[cells]()
	packed := Pack(nil, randomBatch(rng, 40, 10, 2), vector.Sequence(nil, 40))
	for at := range packed {
		f.Add(uint16(at), byte(rng.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, at uint16, change byte) {
		damaged := bytes.Clone(packed)
		damaged[int(at)%len(damaged)] ^= change
		batch, err := Unpack(damaged, schema)
		if err != nil {
			return
		}
		require.EqualValues(t, 40, batch.NumRows())
		for row := range 40 {
			require.NotEmpty(t, spell(batch, row))
		}
	})
}
