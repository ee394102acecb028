package datafile

import (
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
