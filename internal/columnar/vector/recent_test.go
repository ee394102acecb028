package vector_test

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestValuesWithAlikeFingerprintsKeepTheirOwnTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	d := &b.Column(0).Dictionary
	for i := range 50_000 {
		if i%10_000 == 0 {
			b.Reset()
		}
		// Zeros but for one byte, so that texts, numbers and ids share their ends.
		raw, length := make([]byte, 24), rng.IntN(25)
		raw[rng.IntN(len(raw))] = byte(rng.IntN(3))
		number, id := -int64(binary.LittleEndian.Uint64(raw)), raw[:8+8*rng.IntN(2)]
		if d.Value(d.AddBytes(raw[:length])) != string(raw[:length]) ||
			d.Value(d.AddLong(number)) != strconv.FormatInt(number, 10) ||
			d.Value(d.AddHex(id)) != hex.EncodeToString(id) {
			t.Fatalf("step %d: a wrong text for %x", i, raw)
		}
	}
}

func TestAnIDIsInLowerCaseHexAndSharesTheEntryOfARecentOne(t *testing.T) {
	d := &vector.NewBuilder(vector.SchemaOf[cells]()).Column(0).Dictionary
	id := make([]byte, 16)
	for first := range 256 {
		for i := range id {
			id[i] = byte(first + 37*i)
		}
		entry := d.AddHex(id)
		require.Equal(t, hex.EncodeToString(id), d.Value(entry))
		require.Equal(t, entry, d.AddHex(id))
	}
}

func TestInvalidTextIsReportedEachTime(t *testing.T) {
	b := vector.NewBuilder(vector.SchemaOf[cells]())
	for range 2 {
		b.Replaced = false
		b.Column(0).Dictionary.Add("a\xff")
		require.True(t, b.Replaced)
	}
}
