package otlpfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
)

// An import knows a message by its bytes, so they must not depend on where the reader's buffer ends.
func TestAnObjectIsTheSameWhereverTheBufferEnds(t *testing.T) {
	const object = "{\"a\\\\\":\r\n[\"\\\"}]\",{}]\r\n}"
	const bufferSize = 64 << 10
	for before := range len(object) + 2 {
		reader := otlpfile.NewReader(strings.NewReader(strings.Repeat(" ", bufferSize-before) + object + object))
		for _, line := range []int{1, 3} {
			m, err := reader.Next()
			require.NoError(t, err)
			require.Equal(t, strings.ReplaceAll(object, "\r", ""), string(m.Data))
			require.Equal(t, line, m.Line)
		}
	}
}
