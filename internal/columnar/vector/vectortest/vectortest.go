// Package vectortest makes up batches with a column of each kind, and compares their rows.
package vectortest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Cells are a row of such a batch.
type Cells struct {
	Text    *string            `json:"text"`
	Long    *int64             `json:"long"`
	Integer *int32             `json:"integer"`
	Double  *float64           `json:"double"`
	Flag    *bool              `json:"flag"`
	List    []*int64           `json:"list"`
	Map     map[string]*string `json:"map"`
}

// RandomBatch draws from so many distinct values that each encoding and index width gets its turn.
func RandomBatch(rng *rand.Rand, rows, distinct, run int) arrow.RecordBatch {
	var batch vector.Structs[Cells]
	var n uint64
	for i := range rows {
		if i%run == 0 {
			n = rng.Uint64N(uint64(distinct)) * 0x9e3779b97f4a7c15 >> (distinct % 60)
		}
		row := Cells{
			Text: new(fmt.Sprint(n)), Long: new(int64(n)), Integer: new(int32(n)), Double: new(float64(n) / 8),
			Flag: new(n%3 == 0), List: []*int64{}, Map: map[string]*string{},
		}
		for item := range rng.IntN(4) {
			row.List = append(row.List, []*int64{nil, row.Long}[rng.IntN(2)])
			row.Map[fmt.Sprint("k", item)] = []*string{nil, row.Text}[rng.IntN(2)]
		}
		if rng.IntN(10) == 0 {
			row = Cells{}
		}
		batch.Add(&row)
	}
	return batch.Take()
}

// Spell prints a row.
func Spell(batch arrow.RecordBatch, row int) string {
	var values []any
	for _, column := range batch.Columns() {
		values = append(values, vector.Value(column, row))
	}
	return fmt.Sprint(values)
}

// RequireSameRows fails unless a batch is valid, and has the wanted rows.
func RequireSameRows(t *testing.T, want, got arrow.RecordBatch) {
	require.NoError(t, array.ValidateRecordFull(got))
	require.Equal(t, want.NumRows(), got.NumRows())
	for row := range int(want.NumRows()) {
		if Spell(want, row) != Spell(got, row) {
			require.Equal(t, Spell(want, row), Spell(got, row), "row %d", row)
		}
	}
}
