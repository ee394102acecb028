package request_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// throughJournal returns what a journal's reader makes of a request.
func throughJournal(t *testing.T, r *request.Request) (*request.Request, error) {
	payload, err := r.Proto()
	require.NoError(t, err)
	written := request.Head{Envelope: r.Envelope, Signal: r.Signal, Records: r.Records()}
	head, payload, err := request.DecodeHead(append(written.Encode(), payload...))
	require.NoError(t, err)
	return head.Request(payload)
}

func TestWhateverIsAcceptedComesBackFromTheJournal(t *testing.T) {
	tooDeepForPdata := 0
	for seed := range uint64(150) {
		r := sample.Random(rand.New(rand.NewPCG(seed, 1)), request.Signals[seed%3], 0.3)
		require.NoError(t, r.Check(), "seed %d", seed)
		got, err := throughJournal(t, r)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, r.Envelope, got.Envelope)
		require.Equal(t, sample.Records(r), sample.Records(got), "seed %d", seed)

		if r.Signal == request.Logs {
			payload, _ := r.Proto()
			if _, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(payload); err != nil {
				tooDeepForPdata++
			}
		}
	}
	require.Greater(t, tooDeepForPdata, 5, "the sample has too few deep values to test them")
}

func TestTheDepthLimitIsTheSameInEveryPlace(t *testing.T) {
	for _, arrays := range []bool{false, true} {
		for place, r := range sample.InEachPlace(sample.Nested(request.MaxDepth, arrays, "a\xff")) {
			require.NoError(t, r.Check(), place)
			got, err := throughJournal(t, r)
			require.NoError(t, err, place)
			require.Equal(t, sample.Records(r), sample.Records(got), place)
		}
		for place, r := range sample.InEachPlace(sample.Nested(request.MaxDepth+1, arrays, "a")) {
			require.ErrorIs(t, r.Check(), request.ErrTooDeep, place)
			_, err := throughJournal(t, r)
			require.ErrorIs(t, err, request.ErrTooDeep, place)
		}
	}
}

func TestDepthWhereThereAreNoRecordsDoesNotSpoilAnEntry(t *testing.T) {
	r := sample.NewShop(1).Next(request.Metrics, 3)
	unused := r.AppendScope("", "")
	unused.Metric = unused.ScopeMetrics.Metrics().AppendEmpty()
	for _, m := range []pcommon.Map{unused.Resource.Attributes(), unused.Scope.Attributes(), unused.Metric.Metadata()} {
		sample.Nested(5000, false, "x").MoveTo(m.PutEmpty("deep"))
	}
	require.NoError(t, r.Check())
	got, err := throughJournal(t, r)
	require.NoError(t, err)
	withRecords := r.Filter(func(*request.Record) bool { return true })
	require.Equal(t, r.Records(), got.Records())
	require.Equal(t, sample.Records(withRecords), sample.Records(got))
}
