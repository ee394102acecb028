package vector_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type cells struct {
	Text    *string            `json:"text" role:"body"`
	Long    *int64             `json:"long"`
	Integer *int32             `json:"integer"`
	Double  *float64           `json:"double"`
	Flag    *bool              `json:"flag"`
	Time    *time.Time         `json:"time"`
	Day     *vector.Day        `json:"day"`
	Texts   []*string          `json:"texts"`
	Longs   []*int64           `json:"longs"`
	Map     map[string]*string `json:"map"`
}

// randomCells leaves a share of the rows null throughout.
func randomCells(rng *rand.Rand, count int, nulls float64) []cells {
	rows := make([]cells, count)
	for i := range rows {
		if rng.Float64() < nulls {
			continue
		}
		n := rng.Int64N(50)
		row := cells{
			Text: new(fmt.Sprint(n)), Long: &n, Integer: new(int32(n)), Double: new(float64(n) / 4),
			Flag: new(n%2 == 0), Time: new(time.Unix(n, 0).UTC()), Day: new(vector.Day(n)),
			Texts: []*string{}, Longs: []*int64{}, Map: map[string]*string{},
		}
		for item := range rng.IntN(3) {
			row.Texts = append(row.Texts, []*string{nil, row.Text}[rng.IntN(2)])
			row.Longs = append(row.Longs, []*int64{nil, row.Long}[rng.IntN(2)])
			row.Map[fmt.Sprint("k", item)] = []*string{nil, row.Text}[rng.IntN(2)]
		}
		rows[i] = row
	}
	return rows
}

func batchOf(rows ...cells) arrow.RecordBatch {
	var structs vector.Structs[cells]
	for i := range rows {
		structs.Add(&rows[i])
	}
	return structs.Take()
}

func column(batch arrow.RecordBatch, name string) (values []any) {
	for i := range int(batch.NumRows()) {
		values = append(values, vector.Value(vector.Named(batch, name), i))
	}
	return values
}

func TestAReusedBuilderGivesValidArrowWithTheRowsThatItWasGiven(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	for _, count := range []int{1, 300, 8, 255, 9} {
		b.Reset()
		columnartest.RequireValid(t, b.Batch())
		var want []cells
		for _, nulls := range []float64{1, 0.3, 0, 1} {
			added := randomCells(rng, count, nulls)
			want = append(want, added...)
			b.AppendRows(batchOf(added...), vector.Sequence(nil, count))

			batch := b.Batch()
			columnartest.RequireValid(t, batch)
			got := make([]cells, batch.NumRows())
			for i := range got {
				vector.ReadStruct(batch, i, &got[i])
			}
			require.Equal(t, want, got)
		}
	}
}

func TestRepeatFromFillsShortAndLongRunsAndKeepsNulls(t *testing.T) {
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	var want []any
	for run, length := range []int{3, 500, 40, 1, 31} {
		first := b.Rows()
		var value any
		if run != 2 {
			value = int64(run)
			b.Column(1).SetLong(int64(run))
		}
		for range length {
			b.EndRow()
			want = append(want, value)
		}
		b.Column(1).RepeatFrom(first)
	}
	columnartest.RequireValid(t, b.Batch())
	require.Equal(t, want, column(b.Batch(), "long"))
}

func TestADictionaryHoldsAValueOnceAndMendsInvalidText(t *testing.T) {
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	d := &b.Column(0).Dictionary
	for i := range 1000 {
		require.EqualValues(t, i*i%10, d.Value(d.Add(fmt.Sprint(i * i % 10)))[0]-'0')
	}
	require.Equal(t, 6, d.Len())
	require.False(t, b.Replaced)
	require.Equal(t, d.Add("a\uFFFD"), d.Add("a\xff"))
	require.True(t, b.Replaced)
}

func TestADictionaryWithoutRepeatsStopsLookingUnlessItHoldsMapKeys(t *testing.T) {
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	texts, keys := &b.Column(0).Dictionary, &b.Column(9).Keys.Dictionary
	for i := range 5000 {
		texts.Add(fmt.Sprint(i))
		keys.Add(fmt.Sprint(i))
	}
	require.EqualValues(t, 5000, texts.Add("7"))
	require.EqualValues(t, 7, keys.Add("7"))
}

func TestSortPutsNullsFirstAndKeepsTheOrderOfEqualRows(t *testing.T) {
	row := func(text string, n int64) cells { return cells{Text: &text, Long: &n} }
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	b.AppendRows(batchOf(row("b", 1), row("a", 2), cells{}, row("a", 1), row("b", 1)), vector.Sequence(nil, 5))
	order := vector.Sequence(nil, 5)
	vector.Sort(b.Batch(), order, []string{"absent", "text", "long"})
	require.Equal(t, []int32{2, 3, 1, 0, 4}, order)
}

func TestAMemoComputesEachDictionaryEntryOnce(t *testing.T) {
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	for _, text := range []string{"a", "bb", "a", "bb"} {
		b.Column(0).SetString(text)
		b.EndRow()
	}
	var memo vector.Memo[int]
	calls := 0
	length := memo.Over(b.Batch().Column(0), func(text string) int {
		calls++
		return len(text)
	})
	require.Equal(t, []int{1, 2, 1, 2}, []int{length(0), length(1), length(2), length(3)})
	require.Equal(t, 2, calls)
}

func TestARoleTagReachesTheBatch(t *testing.T) {
	schema := vector.NewBuilder(vector.SchemaOf[cells]()).Batch().Schema()
	require.Equal(t, map[string]string{"lakehouse.role": "body"}, schema.Field(0).Metadata.ToMap())
	require.False(t, schema.Field(1).HasMetadata())
}

func TestADayIsThatOfUTC(t *testing.T) {
	late := time.Date(2026, 1, 1, 23, 30, 0, 0, time.FixedZone("", -3600))
	require.Equal(t, "2026-01-02", vector.DayOf(late).String())
	require.Equal(t, vector.Day(-1), vector.DayOf(time.Unix(-1, 0)))
	_, err := vector.ParseDay("2026-02-30")
	require.Error(t, err)
}
