package request_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// It also fails if an upgrade of pdata has left ProtoInto with only its slow path.
func TestProtoIntoGivesPdatasBytesInAUsedBuffer(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, signal := range request.Signals {
		for range 50 {
			r := sample.Random(rng, signal, 0.2)
			want, err := r.Proto()
			require.NoError(t, err)
			used := bytes.Repeat([]byte{0xff}, len(want)+10)
			got, err := r.ProtoInto(used, r.Size())
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Equal(t, want, used[:len(want)])
		}
	}
}

// BenchmarkProto marshals a request whose size is known, as it is once the request has been admitted.
func BenchmarkProto(b *testing.B) {
	r := sample.NewShop(1).Next(request.Traces, 512)
	b.Run("pdata", func(b *testing.B) {
		for b.Loop() {
			_, _ = r.Proto()
		}
	})
	b.Run("into", func(b *testing.B) {
		var buffer []byte
		size := r.Size()
		for b.Loop() {
			buffer, _ = r.ProtoInto(buffer, size)
		}
	})
}
