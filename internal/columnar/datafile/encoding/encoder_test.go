package encoding

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

// Ingest survives a panic in a write, and all tables share the encoders.
func TestAPanicInOneWriteDoesNotCorruptTheNext(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "text", Type: vector.String, Nullable: true}}, nil)
	texts := func(ids ...int32) arrow.RecordBatch {
		b := vector.NewBuilder(schema)
		for _, text := range []string{"a", "b", "c"} {
			b.Column(0).Dictionary.Add(text)
		}
		for _, id := range ids {
			b.Column(0).SetInt(id)
			b.EndRow()
		}
		return b.Batch()
	}
	require.Panics(t, func() { Pack(nil, texts(0, -1), vector.Sequence(nil, 2)) })
	sound := texts(1, 0, 2)
	for range cap(idleEncoders) {
		unpacked, err := Unpack(Pack(nil, sound, vector.Sequence(nil, 3)), schema)
		require.NoError(t, err)
		vectortest.RequireSameRows(t, sound, unpacked)
	}
}

func TestAnEncoderIsKeptUntilItIsFarTooLarge(t *testing.T) {
	type row struct {
		Text string `json:"text"`
	}
	keptAfter := func(count, textLength int) bool {
		var rows vector.Structs[row]
		for range count {
			rows.Add(&row{strings.Repeat("a", textLength)})
		}
		Pack(nil, rows.Take(), vector.Sequence(nil, count))
		return len(idleEncoders) == 1
	}
	for range len(idleEncoders) {
		<-idleEncoders
	}
	require.True(t, keptAfter(1000, 1))
	require.True(t, keptAfter(1, 1), "a small one is always kept")

	require.True(t, keptAfter(100_000, 1))
	require.True(t, keptAfter(50_000, 1), "half of it was in use")
	require.False(t, keptAfter(1, 1), "it had grown to fit many rows")

	require.True(t, keptAfter(1, 1<<20))
	require.False(t, keptAfter(1, 1), "it had grown to fit a long text")
}

func TestOnlyManyValuesThatRepeatInOrderGoWithoutADictionary(t *testing.T) {
	inOrder := func(entries int) []int32 { return slices.Repeat(vector.Sequence(nil, entries), 100_000/entries) }
	require.True(t, repeatsInStretches(inOrder(1000), 1000))
	require.False(t, repeatsInStretches(inOrder(500), 500), "few")
	ids := inOrder(1000)
	slices.Sort(ids)
	require.False(t, repeatsInStretches(ids, 1000), "in runs")
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	require.False(t, repeatsInStretches(ids, 1000), "scattered")
}
