package datafile

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type cells struct {
	Text    *string            `json:"text"`
	Long    *int64             `json:"long"`
	Integer *int32             `json:"integer"`
	Double  *float64           `json:"double"`
	Flag    *bool              `json:"flag"`
	List    []*int64           `json:"list"`
	Map     map[string]*string `json:"map"`
}

// randomBatch draws from so many distinct values that each encoding and index width gets its turn.
func randomBatch(rng *rand.Rand, rows, distinct, run int) arrow.RecordBatch {
	var batch vector.Structs[cells]
	var n uint64
	for i := range rows {
		if i%run == 0 {
			n = rng.Uint64N(uint64(distinct)) * 0x9e3779b97f4a7c15 >> (distinct % 60)
		}
		row := cells{
			Text: new(fmt.Sprint(n)), Long: new(int64(n)), Integer: new(int32(n)), Double: new(float64(n) / 8),
			Flag: new(n%3 == 0), List: []*int64{}, Map: map[string]*string{},
		}
		for item := range rng.IntN(4) {
			row.List = append(row.List, []*int64{nil, row.Long}[rng.IntN(2)])
			row.Map[fmt.Sprint("k", item)] = []*string{nil, row.Text}[rng.IntN(2)]
		}
		if rng.IntN(10) == 0 {
			row = cells{}
		}
		batch.Add(&row)
	}
	return batch.Take()
}

func spell(batch arrow.RecordBatch, row int) string {
	var values []any
	for _, column := range batch.Columns() {
		values = append(values, vector.Value(column, row))
	}
	return fmt.Sprint(values)
}

func TestOurPagesReadBackThroughArrow(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(1, 2)), vector.SchemaOf[cells]()
	for _, c := range [][3]int{ // rows, distinct values, length of a run
		{1, 1, 1}, {2, 1e9, 1}, {130, 1e9, 1}, {300, 2, 50},
		{5000, 300, 1}, {5000, 400, 9}, {9000, 1e9, 1}, {40_000, 3000, 1},
	} {
		plain := randomBatch(rng, c[0], c[1], c[2])
		interned, chosen := vector.NewBuilder(schema), vector.Sequence(nil, c[0])
		interned.AppendRows(plain, chosen)
		if c[2] == 1 {
			rng.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
		}
		chosen = chosen[len(chosen)/10:]
		for _, batch := range []arrow.RecordBatch{plain, interned.Batch()} {
			var file bytes.Buffer
			w, err := NewWriter(&file, schema, Options{})
			require.NoError(t, err)
			require.NoError(t, w.Write(batch, chosen))
			require.NoError(t, w.Close(map[string]string{"note": "kept"}))
			reader, err := Open(bytes.NewReader(file.Bytes()))
			require.NoError(t, err)
			require.Equal(t, "kept", reader.Note("note"))
			observed := NewStats(schema, nil)
			require.NoError(t, reader.Scan(t.Context(), schema, func(read arrow.RecordBatch, first int64) error {
				observed.Observe(read)
				for i := range int(read.NumRows()) {
					if want, got := spell(plain, int(chosen[int(first)+i])), spell(read, i); want != got {
						return fmt.Errorf("%v, row %d: %s, not %s", c, i, got, want)
					}
				}
				return nil
			}))
			require.Equal(t, observed.Rows, w.Stats().Rows)
			for i := range 4 {
				require.Equal(t, observed.Columns[i], w.Stats().Columns[i])
			}
		}
	}
}

func TestANonFiniteDoubleLeavesNoBounds(t *testing.T) {
	for _, odd := range []float64{math.NaN(), math.Inf(-1)} {
		var rows vector.Structs[cells]
		w, _ := NewWriter(io.Discard, vector.SchemaOf[cells](), Options{})
		for _, value := range []float64{1, odd, 2} {
			rows.Add(&cells{Double: &value})
			require.NoError(t, w.Write(rows.Take(), nil))
		}
		least, greatest := w.Stats().Columns[3].Bounds()
		require.Nil(t, least)
		require.Nil(t, greatest)
	}
}
