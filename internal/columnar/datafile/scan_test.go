package datafile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func fileOf(t testing.TB, batch arrow.RecordBatch, options Options) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, batch.Schema(), options)
	require.NoError(t, err)
	require.NoError(t, w.Write(batch, nil))
	require.NoError(t, w.Close(nil))
	return file.Bytes()
}

// keeping passes some rows of a file, and checks that it is shown their cells in one column.
func keeping(t *testing.T, stored arrow.RecordBatch, column string, isKept []bool) Filter {
	keep := func(batch arrow.RecordBatch, firstRow int64, rows []int32) ([]int32, error) {
		return slices.DeleteFunc(rows, func(row int32) bool {
			want := spellCell(vector.Named(stored, column), int(firstRow)+int(row))
			if got := spellCell(vector.Named(batch, column), int(row)); got != want {
				require.Equal(t, want, got, "%s, row %d", column, row)
			}
			return !isKept[firstRow+int64(row)]
		}), nil
	}
	return Filter{Columns: []string{column}, Keep: keep}
}

func TestTheRowsThatPassTheFiltersHaveAllTheirCells(t *testing.T) {
	schema := vector.SchemaOf[vectortest.Cells]()
	for seed := range uint64(120) {
		rng := rand.New(rand.NewPCG(seed, 11))
		count := 1 + rng.IntN(1500)
		stored := vectortest.RandomBatch(rng, count, []int{1, 7, 300, 1 << 40}[seed%4], []int{1, 1, 40}[seed%3])
		file := fileOf(t, stored, Options{DeltaLengths: rng.IntN(2) == 0})
		if seed%7 == 0 {
			file = writtenByArrow(t, stored, parquet.WithDictionaryDefault(seed%2 == 0))
		}
		var filters []Filter
		want := vector.Sequence(nil, count)
		for range 1 + rng.IntN(2) {
			isKept, oneIn := make([]bool, count), []int{1, 2, 10, 10, 200}[rng.IntN(5)]
			for row := range isKept {
				isKept[row] = rng.IntN(oneIn) == 0
			}
			filters = append(filters, keeping(t, stored, schema.Field(rng.IntN(schema.NumFields())).Name, isKept))
			want = slices.DeleteFunc(want, func(row int32) bool { return !isKept[row] })
		}
		reader, err := Open(bytes.NewReader(file))
		require.NoError(t, err)
		reader.Lends = rng.IntN(2) == 0
		got := []int32{}
		visit := func(batch arrow.RecordBatch, firstRow int64, rows []int32) error {
			require.NoError(t, array.ValidateRecordFull(batch))
			for _, row := range rows {
				cells := vectortest.Spell(stored, int(firstRow)+int(row))
				require.Equal(t, cells, vectortest.Spell(batch, int(row)), "seed %d", seed)
				got = append(got, int32(firstRow)+row)
			}
			return nil
		}
		require.NoError(t, reader.ScanGroup(t.Context(), reader.RowGroups()[0], schema, filters, visit))
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestAFewRowsAreDecodedWithoutTheOthers(t *testing.T) {
	stored := vectortest.RandomBatch(rand.New(rand.NewPCG(12, 13)), 1000, 50, 1)
	reader, err := Open(bytes.NewReader(fileOf(t, stored, Options{})))
	require.NoError(t, err)
	for few := range 3 {
		filter := Filter{Keep: func(_ arrow.RecordBatch, _ int64, rows []int32) ([]int32, error) {
			return rows[500:][:few], nil
		}}
		visit := func(batch arrow.RecordBatch, _ int64, _ []int32) error {
			for _, column := range batch.Columns() {
				require.LessOrEqual(t, column.Len()-column.NullN(), few)
			}
			return nil
		}
		group := reader.RowGroups()[0]
		require.NoError(t, reader.ScanGroup(t.Context(), group, stored.Schema(), []Filter{filter}, visit))
	}
}
