package request_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestAListedEntryWithAMessageIsReadAndWrittenAsItWasStored(t *testing.T) {
	const zeros = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	const stored = "\x01\x00" + "\x03\x00\x00\x00" + "\x05\x00\x00\x00\x00\x00\x00\x00" +
		"\x06" + zeros + "\x07" + zeros + "\x00\x00\x00" + "\x03" + "\x00\x08logs/0/9" + "\x01.\x00" + "\x01h\x01v"
	head, _, err := request.DecodeHead([]byte(stored))
	require.NoError(t, err)
	require.Equal(t, request.Message{Partition: "logs/0", Offset: 9}, head.Message)
	require.True(t, head.Listed)
	require.Equal(t, map[string]string{"h": "v"}, head.Headers)
	require.Equal(t, stored, string(head.Encode()))
}
