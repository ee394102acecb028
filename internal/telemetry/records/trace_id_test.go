package records

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATraceIDMayBeTrimmedOrInATraceparent(t *testing.T) {
	const id = "00c4f1a27be94d0a8e35d7716b20aa41"
	for _, text := range []string{
		id, id[2:], " 0C4F1A27BE94D0A8E35D7716B20AA41\n", "00c4f1a2-7be9-4d0a-8e35-d7716b20aa41",
		"00-" + id + "-b7ad6b7169203331-01", "Traceparent: 00-" + id + "-b7ad6b7169203331-00",
		"traceparent=01-" + id + "-b7ad6b7169203331-01-more",
	} {
		got, err := ParseTraceID(text)
		require.NoError(t, err)
		require.Equal(t, id, got, text)
	}
	for _, text := range []string{"", "-", "xyz", id + "0", "00-" + id + "-b7ad-01", "traceparent: " + id} {
		_, err := ParseTraceID(text)
		require.ErrorContains(t, err, "32 hex digits", text)
	}
}
