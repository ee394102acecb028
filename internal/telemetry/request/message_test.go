package request_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

var someMessage = request.Message{Partition: "logs/3", Offset: 7}

func stableSum(t testing.TB, r *request.Request) [16]byte {
	r.Message = someMessage
	payload, err := r.Proto()
	require.NoError(t, err)
	return r.StableSum(payload, r.ReadingTime() != 0)
}

func TestOnlyAReadingTimeIsLeftOutOfAMessagesSum(t *testing.T) {
	one, two := sent{0, after(1)}, sent{0, after(2)}
	for name, c := range map[string]struct {
		scope          string
		first, second  []sent
		isSame, unique bool
	}{
		"a line":              {"", []sent{one}, []sent{two}, true, false},
		"lines read at once":  {"", []sent{one, one}, []sent{two, two}, true, false},
		"a parsed time":       {"", []sent{{after(9), after(1)}}, []sent{{after(9), after(2)}}, true, true},
		"another parsed time": {"", []sent{{after(8), after(1)}}, []sent{{after(9), after(1)}}, false, true},
		"an SDK's log":        {"app", []sent{one}, []sent{two}, false, true},
		"a producer's time":   {"", []sent{{after(1), after(1)}}, []sent{{after(2), after(2)}}, false, true},
		"a file's lines":      {"", []sent{one, two}, []sent{one, {0, after(3)}}, false, true},
	} {
		first, second := logsAt(c.first...), logsAt(c.second...)
		first.Scope.SetName(c.scope)
		second.Scope.SetName(c.scope)
		require.Equal(t, c.isSame, stableSum(t, first.Request) == stableSum(t, second.Request), name)
		require.Equal(t, c.unique, first.IsUnique(), name)
	}
}

func TestAMessagesSumIgnoresTheOrderOfKeysButNotOfElements(t *testing.T) {
	type places = map[string]func(*request.Record) pcommon.Map
	resource := func(r *request.Record) pcommon.Map { return r.Resource.Attributes() }
	for signal, all := range map[request.Signal]places{
		request.Traces: {"resource": resource},
		request.Logs: {
			"resource":   resource,
			"attributes": func(r *request.Record) pcommon.Map { return r.Log.Attributes() },
			"body":       func(r *request.Record) pcommon.Map { return r.Log.Body().SetEmptyMap() },
		},
	} {
		for name, place := range all {
			sumWith := func(a, b []any) [16]byte {
				r := request.New(signal)
				at := r.AppendScope("", "")
				at.AppendEmpty()
				inner := map[string]any{"a": a, "b": b, "c": nil}
				require.NoError(t, place(at).FromRaw(map[string]any{"x": 1, "y": []any{inner}, "z": inner}))
				return stableSum(t, r)
			}
			usual := sumWith([]any{1, 2}, []any{3})
			for range 20 { // Go orders a map anew each time.
				require.Equal(t, usual, sumWith([]any{1, 2}, []any{3}), name)
			}
			require.NotEqual(t, usual, sumWith([]any{2, 1}, []any{3}), name)
			require.NotEqual(t, usual, sumWith([]any{3}, []any{1, 2}), name)
		}
	}
}

func TestDifferentMessagesHaveDifferentSums(t *testing.T) {
	rng, seen := rand.New(rand.NewPCG(1, 0)), map[[16]byte]string{}
	for i := range 600 {
		r := sample.Random(rng, request.Signals[i%3], 0.2)
		payload, _ := r.Proto()
		sum := stableSum(t, r)
		if earlier, isSeen := seen[sum]; isSeen {
			require.Equal(t, earlier, string(payload))
		}
		seen[sum] = string(payload)
	}
}

func TestAnEntryKeepsItsMessageApartFromItsHeaders(t *testing.T) {
	for _, headers := range []map[string]string{nil, {"device_id": "2"}} {
		head := request.Head{Envelope: request.Envelope{Time: noon, Headers: headers}, Message: someMessage}
		decoded, payload, err := request.DecodeHead(append(head.Encode(), "payload"...))
		require.NoError(t, err)
		require.Equal(t, head, decoded)
		require.Equal(t, "payload", string(payload))
	}
}

func BenchmarkStableSum(b *testing.B) {
	r := sample.NewShop(1).Next(request.Logs, 500)
	payload, _ := r.Proto()
	b.SetBytes(int64(len(payload)))
	for b.Loop() {
		r.StableSum(payload, false)
	}
}
