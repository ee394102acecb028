package rows_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// BenchmarkConvert checks a request and converts it to rows of the otel schema.
func BenchmarkConvert(b *testing.B) {
	for _, signal := range request.Signals {
		b.Run(signal.String(), func(b *testing.B) {
			r := sample.NewShop(1).Next(signal, 5000)
			converter := rows.NewConverter(otelLayout(b, signal), nil)
			for b.Loop() {
				require.NoError(b, r.Check())
				converter.Reset()
				converter.Append(r, 0, math.MaxInt)
			}
		})
	}
}
