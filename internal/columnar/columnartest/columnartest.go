// Package columnartest supports the tests of packages that make Arrow batches or Parquet files.
package columnartest

import (
	"bytes"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// RequireValid checks that a batch passes Arrow's full validation, and comes back the same through IPC.
func RequireValid(t testing.TB, batch arrow.RecordBatch) {
	require.NoError(t, array.ValidateRecordFull(batch))
	var stream bytes.Buffer
	require.NoError(t, ipc.NewWriter(&stream, ipc.WithSchema(batch.Schema())).Write(batch))
	reader, err := ipc.NewReader(&stream)
	require.NoError(t, err)
	back, err := reader.Read()
	require.NoError(t, err)
	require.NoError(t, array.ValidateRecordFull(back))
	require.True(t, batch.Schema().Equal(back.Schema()))
	require.True(t, array.RecordApproxEqual(batch, back, array.WithAbsTolerance(0), array.WithNaNsEqual(true)))
}

// WarmUp makes the zstd encoders and the decoder that the whole process shares. Call it from TestMain.
// They make channels at first use, and a channel made in a synctest bubble cannot be used outside it.
func WarmUp() {
	codec, err := compress.GetCodec(compress.Codecs.Zstd)
	must(err)
	codec.Decode(nil, codec.Encode(nil, []byte("warm")))
	compress.RegisterCodec(compress.Codecs.Zstd, oneEncoder{codec})

	type row struct {
		N int64 `json:"n"`
	}
	for _, thorough := range []bool{false, true} {
		var rows vector.Structs[row]
		rows.Add(&row{})
		w, err := datafile.NewWriter(io.Discard, vector.SchemaOf[row](), datafile.Options{Thorough: thorough})
		must(err)
		must(w.Write(rows.Take(), nil))
	}
}

// oneEncoder keeps arrow-go from its pool of encoders, which would carry them from one bubble to the next.
// It compresses at the default level, as all our files that arrow-go writes ask for.
type oneEncoder struct{ compress.Codec }

func (c oneEncoder) EncodeLevel(dst, src []byte, _ int) []byte { return c.Encode(dst, src) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}
