package request_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func after(d time.Duration) pcommon.Timestamp { return pcommon.NewTimestampFromTime(noon.Add(d)) }

// sent is a log's own and observed time.
type sent [2]pcommon.Timestamp

// logsAt returns a request that was ingested at noon, and its last log.
func logsAt(times ...sent) *request.Record {
	r := request.New(request.Logs)
	r.Time = noon
	at := r.AppendScope("", "")
	for _, one := range times {
		at.AppendEmpty()
		at.Timestamp = one[0]
		at.Log.SetTimestamp(one[0])
		at.Log.SetObservedTimestamp(one[1])
		at.Log.SetSpanID(pcommon.SpanID{1}) // A span may log the same thing twice.
	}
	return at
}

func TestOnlyARequestThatNewEventsCannotRepeatIsUnique(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		name   string
		times  []sent
		unique bool
	}{
		{"no time", []sent{{}, {}}, false},
		{"a second", []sent{{after(0)}}, false},
		{"several seconds", []sent{{after(0)}, {after(time.Second)}}, false},
		{"one millisecond", []sent{{after(7 * ms)}, {}, {after(7 * ms), after(8 * ms)}}, false},
		{"a millisecond as a double", []sent{{pcommon.Timestamp(float64(after(123 * ms)))}}, false},
		{"seconds in the place of nanoseconds", []sent{{1_767_268_801}, {1_767_268_802}}, false},
		{"two milliseconds", []sent{{after(7 * ms)}, {after(8 * ms)}}, true},
		{"a tick of Windows", []sent{{after(15_625_100), after(15_625_100)}}, false},
		{"that as a double", []sent{{pcommon.Timestamp(float64(after(15_625_100)))}}, false},
		{"two microseconds", []sent{{after(time.Microsecond)}, {after(2 * time.Microsecond)}}, true},
		{"one line twice in a nanosecond", []sent{{after(1)}, {after(1)}}, false},
		{"one line in two nanoseconds", []sent{{after(1)}, {after(2)}}, true},
		{"a nanosecond", []sent{{after(1)}}, true},
		{"a second that was finely observed", []sent{{after(0), after(12_345)}}, true},
	} {
		require.Equal(t, c.unique, logsAt(c.times...).IsUnique(), c.name)
	}

	twoLines := logsAt(sent{after(1)}, sent{after(1)})
	twoLines.Log.Body().SetStr("another")
	require.True(t, twoLines.IsUnique())

	withID := logsAt(sent{})
	withID.Attributes.PutStr("log.record.uid", "01ARZ3NDEKTSV4RRFFQ69G5FAV")
	require.True(t, withID.IsUnique())

	span := request.New(request.Traces).AppendScope("", "")
	span.AppendEmpty()
	require.False(t, span.IsUnique())
	span.Span.SetSpanID(pcommon.SpanID{1})
	require.True(t, span.IsUnique())

	for _, signal := range request.Signals {
		require.True(t, sample.NewShop(1).Next(signal, 10).IsUnique(), signal)
	}
}
