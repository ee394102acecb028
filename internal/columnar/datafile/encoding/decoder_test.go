package encoding

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func TestPackedRowsComeBackInEveryEncoding(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(5, 6)), vector.SchemaOf[vectortest.Cells]()
	for i, distinct := range []int{1, 2, 7, 100, 300, 1000, 50_000, 1 << 40} {
		plain := vectortest.RandomBatch(rng, 1+rng.IntN(3000), distinct, 1+i%3*10)
		interned, rows := vector.NewBuilder(schema), vector.Sequence(nil, int(plain.NumRows()))
		interned.AppendRows(plain, rows)
		for _, batch := range []arrow.RecordBatch{plain, interned.Batch()} {
			unpacked, err := Unpack(Pack(nil, batch, rows), schema)
			require.NoError(t, err)
			vectortest.RequireSameRows(t, batch, unpacked)
		}
	}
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
// Unpack catches only refusals, so a bound that the decoder does not check fails the test.
func FuzzDecoder(f *testing.F) {
	rng := rand.New(rand.NewPCG(7, 8))
	packed := Pack(nil, vectortest.RandomBatch(rng, 40, 10, 2), vector.Sequence(nil, 40))
	for range 50 {
		f.Add(uint16(rng.IntN(len(packed))), byte(rng.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, at uint16, change byte) {
		unpackDamaged(t, packed, int(at)%len(packed), change)
	})
}

func TestDamageToAnyByteIsRefusedOrGivesValidArrow(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	packed := Pack(nil, vectortest.RandomBatch(rng, 40, 10, 2), vector.Sequence(nil, 40))
	for at := range packed {
		unpackDamaged(t, packed, at, byte(rng.IntN(256)))
	}
}

func unpackDamaged(t *testing.T, packed []byte, at int, change byte) {
	for _, picked := range [][]int32{nil, {0, 7, 8, 39}} {
		damaged := bytes.Clone(packed)
		damaged[at] ^= change
		batch, err := (&Decoder{picked: picked}).unpack(damaged, vector.SchemaOf[vectortest.Cells]())
		if err != nil {
			continue
		}
		require.EqualValues(t, 40, batch.NumRows())
		for row := range 40 {
			require.NotEmpty(t, vectortest.Spell(batch, row))
		}
	}
}
