package datafile

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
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
		requireSameRows(t, sound, unpacked)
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
		w, err := NewWriter(io.Discard, vector.SchemaOf[row](), Options{})
		require.NoError(t, err)
		require.NoError(t, w.Write(rows.Take(), nil))
		return len(idleEncoders) == 1
	}
	for range len(idleEncoders) {
		takeEncoder()
	}
	require.True(t, keptAfter(1000, 1))
	require.True(t, keptAfter(1, 1), "a small one is always kept")

	require.True(t, keptAfter(100_000, 1))
	require.True(t, keptAfter(50_000, 1), "half of it was in use")
	require.False(t, keptAfter(1, 1), "it had grown to fit many rows")

	require.True(t, keptAfter(1, 1<<20))
	require.False(t, keptAfter(1, 1), "it had grown to fit a long text")
}
