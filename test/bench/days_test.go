package main

import (
	"cmp"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// day is the traffic of one table.
type day struct {
	name    string
	signal  request.Signal
	records int
	// requests starts over, and returns the function that gives each next request, as of some time.
	requests func() func(now time.Time) *request.Request
}

// days returns a busy day of each file, or else a busy and a quiet one of generated records.
func days(t testing.TB, files []string) (all []day) {
	for _, name := range files {
		w, err := load(name)
		require.NoError(t, err)
		all = append(all, repeatedDay(t, w))
	}
	if len(files) > 0 {
		return all
	}
	signal, err := request.ParseSignal(cmp.Or(*only, "traces"))
	require.NoError(t, err)
	return []day{generatedDay("busy", signal, *busyDay, *batch), generatedDay("quiet", signal, 86_400, 10)}
}

func generatedDay(name string, signal request.Signal, records, perRequest int) day {
	return day{name, signal, records, func() func(time.Time) *request.Request {
		shop := sample.NewShop(1)
		shop.Step = 24 * time.Hour / time.Duration(records)
		return func(now time.Time) *request.Request {
			shop.Now = now
			return shop.Next(signal, perRequest)
		}
	}}
}

// repeatedDay sends a file again and again. Each pass gets new times and ids, or it would compress to nothing.
func repeatedDay(t testing.TB, w *workload) day {
	signal, err := request.ParseSignal(path.Base(w.paths[0]))
	require.NoError(t, err)
	return day{w.name, signal, *busyDay, func() func(time.Time) *request.Request {
		sent := 0
		return func(now time.Time) *request.Request {
			r, err := request.FromProto(signal, w.bodies[sent%len(w.bodies)])
			require.NoError(t, err)
			renew(r, now, uint64(sent/len(w.bodies)))
			sent++
			return r
		}
	}}
}

// renew moves a request's records to within a second of some time, and gives its spans the ids of a pass.
func renew(r *request.Request, now time.Time, pass uint64) {
	rehash := func(id []byte) [16]byte { return xxh3.Hash128Seed(id, pass).Bytes() }
	spanID := func(id pcommon.SpanID) pcommon.SpanID {
		if id.IsEmpty() {
			return id
		}
		return pcommon.SpanID(new(rehash(id[:]))[:8])
	}
	var record request.Record
	record.Walk(r, func() bool {
		at := pcommon.NewTimestampFromTime(now) + record.Timestamp%1e9
		switch r.Signal {
		case request.Logs:
			record.Log.SetTimestamp(at)
		case request.Traces:
			span, traceID := record.Span, record.Span.TraceID()
			span.SetEndTimestamp(span.EndTimestamp() - span.StartTimestamp() + at)
			span.SetStartTimestamp(at)
			span.SetTraceID(rehash(traceID[:]))
			span.SetSpanID(spanID(span.SpanID()))
			span.SetParentSpanID(spanID(span.ParentSpanID()))
		default:
			record.Point().(interface{ SetTimestamp(pcommon.Timestamp) }).SetTimestamp(at)
		}
		return true
	})
}

// sample returns the day's first requests.
func (d day) sample(records int) *workload {
	w, next := &workload{name: d.name}, d.requests()
	for w.records < min(records, d.records) {
		w.add(next(time.Now()))
	}
	return w
}

// nop returns the µs of CPU for a record that the collector takes only to receive such requests.
func (d day) nop(t *testing.T) float64 {
	w := d.sample(*records / 2)
	r, err := w.run("nop", 1)
	require.NoError(t, err)
	return r.cpu.Seconds() * 1e6 / float64(w.records)
}
