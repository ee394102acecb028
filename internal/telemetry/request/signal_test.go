package request_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestEachSignalIsCountedMeasuredCopiedAndEncoded(t *testing.T) {
	for _, signal := range request.Signals {
		r := sample.NewShop(1).Next(signal, 200)
		named, err := request.ParseSignal(signal.String())
		require.NoError(t, err)
		require.Equal(t, signal, named)

		var record request.Record
		walked, estimate := 0, 0
		record.Walk(r, func() bool {
			walked++
			for level := max(record.Changed, request.ResourceLevel); level <= request.RecordLevel; level++ {
				estimate += record.SizeOf(level)
			}
			record.Changed = request.RecordLevel
			return true
		})
		require.Equal(t, r.Records(), walked)
		require.GreaterOrEqual(t, estimate, r.Size())
		require.InEpsilon(t, r.Size(), estimate, 0.2)

		data, err := r.Proto()
		require.NoError(t, err)
		require.Len(t, data, r.Size())
		fromProto, err := request.FromProto(signal, data)
		require.NoError(t, err)
		data, err = r.JSON()
		require.NoError(t, err)
		fromJSON, err := request.FromJSON(signal, data)
		require.NoError(t, err)
		copied := r.Filter(func(*request.Record) bool { return true })
		for _, same := range []*request.Request{fromProto, fromJSON, copied} {
			require.Equal(t, signal, same.Signal)
			require.Equal(t, sample.Records(r), sample.Records(same))
		}
	}
}

func TestAnUnknownSignalIsNeverTakenForAnother(t *testing.T) {
	unknown := request.Signal(len(request.Signals))
	_, err := request.ParseSignal("profiles")
	require.ErrorContains(t, err, "unknown signal")
	_, _, err = request.DecodeHead((&request.Head{Signal: unknown}).Encode())
	require.ErrorContains(t, err, "newer Lakehouse")
	require.Panics(t, func() { request.New(unknown) })
	require.Panics(t, func() { _, _ = request.FromProto(unknown, nil) })
}

func TestAHeadComesBackWholeOrNotAtAll(t *testing.T) {
	head := request.Head{Envelope: request.NewEnvelope(), Signal: request.Traces, Records: 7, Digest: [16]byte{1}}
	head.Stream = request.Stream{Project: "p", Source: "s", Workspace: "w"}
	head.Headers = map[string]string{"site_id": "1", "batch_id": "2"}
	encoded := head.Encode()
	got, payload, err := request.DecodeHead(append(encoded, "payload"...))
	require.NoError(t, err)
	require.Equal(t, head, got)
	require.Equal(t, "payload", string(payload))
	for length := range encoded {
		_, _, err := request.DecodeHead(encoded[:length])
		require.Error(t, err, "cut at %d", length)
	}
}
