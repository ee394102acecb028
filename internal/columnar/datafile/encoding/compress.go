package encoding

import (
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

func compressor(level zstd.EncoderLevel, atOnce int) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		// Hex ids and packed numbers have no repeats, but shrink under entropy coding.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(atOnce),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(4<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	})
}

// Each call that can run at once keeps a window of memory. Compression is about a
// twentieth of ingest, so eight calls keep up with over a hundred cores.
var (
	quick    = compressor(zstd.SpeedFastest, min(runtime.GOMAXPROCS(0), 8))
	thorough = compressor(zstd.SpeedBetterCompression, 1)
)

// Compress returns a leaf's page or dictionary in zstd. The result lasts until the next call.
func (e *Encoder) Compress(data []byte) []byte {
	with := quick
	if e.options.Thorough {
		with = thorough
	}
	e.packed = with().EncodeAll(data, e.packed[:0])
	return e.packed
}
