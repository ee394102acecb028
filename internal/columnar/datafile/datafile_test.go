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
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func TestOurPagesReadBackThroughArrow(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(1, 2)), vector.SchemaOf[vectortest.Cells]()
	for _, c := range [][3]int{ // rows, distinct values, length of a run
		{1, 1, 1}, {2, 1e9, 1}, {130, 1e9, 1}, {300, 2, 50},
		{5000, 300, 1}, {5000, 400, 9}, {9000, 1e9, 1}, {40_000, 3000, 1},
	} {
		plain := vectortest.RandomBatch(rng, c[0], c[1], c[2])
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
					want := vectortest.Spell(plain, int(chosen[int(first)+i]))
					if got := vectortest.Spell(read, i); want != got {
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
		var rows vector.Structs[vectortest.Cells]
		w, _ := NewWriter(io.Discard, vector.SchemaOf[vectortest.Cells](), Options{})
		for _, value := range []float64{1, odd, 2} {
			rows.Add(&vectortest.Cells{Double: &value})
			require.NoError(t, w.Write(rows.Take(), nil))
		}
		least, greatest := w.Stats().Columns[3].Bounds()
		require.Nil(t, least)
		require.Nil(t, greatest)
	}
}
