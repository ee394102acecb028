package otlpfile_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func BenchmarkDecode(b *testing.B) {
	r := sample.NewShop(1).Next(request.Traces, 500)
	text, _ := r.JSON()
	binary, _ := r.Proto()
	for name, m := range map[string]otlpfile.Message{"json": {Data: text, JSON: true}, "protobuf": {Data: binary}} {
		b.Run(name, func(b *testing.B) {
			var decoder otlpfile.Decoder
			b.SetBytes(int64(len(m.Data)))
			for b.Loop() {
				_, err := decoder.Decode(m)
				require.NoError(b, err)
			}
		})
	}
}

func BenchmarkReadJSON(b *testing.B) {
	text, _ := sample.NewShop(1).Next(request.Traces, 500).JSON()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := otlpfile.NewReader(bytes.NewReader(text)).Next()
		require.NoError(b, err)
	}
}
