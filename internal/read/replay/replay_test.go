package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// tableOf returns a Delta table that holds the requests.
func tableOf(t testing.TB, requests ...*request.Request) *table.Snapshot {
	root := tabletest.Memory()
	readtest.Commit(t, root, table.Delta.Ref("all"), "otel", requests...)
	return tabletest.Open(t, root, "all")
}

func export(t testing.TB, e replay.Export) (requests []*request.Request) {
	var records int64
	e.Send = func(_ context.Context, r *request.Request) error {
		requests = append(requests, r)
		records += int64(r.Records())
		return nil
	}
	sent, err := e.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, records, sent)
	return requests
}

type writer = func(io.Writer, *request.Request) error

// throughFile writes a request as export does, and reads it as import does.
func throughFile(t *testing.T, write writer, r *request.Request) *request.Request {
	var file bytes.Buffer
	require.NoError(t, write(&file, r))
	reader := otlpfile.NewReader(&file)
	defer reader.Close()
	message, err := reader.Next()
	require.NoError(t, err)
	decoded, err := (&otlpfile.Decoder{Signal: &r.Signal}).Decode(message)
	require.NoError(t, err)
	return decoded
}

func requireComesBack(t *testing.T, write writer, batch int, requests ...*request.Request) {
	var got []*request.Request
	for _, r := range export(t, replay.Export{Table: tableOf(t, requests...), Batch: batch}) {
		require.True(t, batch == 0 || r.Records() <= batch, "a request has %d records", r.Records())
		got = append(got, throughFile(t, write, r))
	}
	require.Equal(t, sample.Records(requests...), sample.Records(got...))
}

func TestWhateverIsAcceptedComesBackThroughExportAndImport(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 2))
			var requests []*request.Request
			for i := range 6 {
				requests = append(requests, sample.Random(rng, request.Signals[i%3], 0.2))
			}
			requireComesBack(t, otlpfile.WriteFramed, int(seed%4), requests...)
		})
	}
}

func TestTheDeepestValuesComeBackFromEveryPlace(t *testing.T) {
	var requests []*request.Request
	// Invalid UTF-8 sends the value through the otlp parts of the restore columns.
	for _, text := range []string{"plain", "a\xffb"} {
		for _, arrays := range []bool{false, true} {
			for _, r := range sample.InEachPlace(sample.Nested(request.MaxDepth, arrays, text)) {
				requests = append(requests, r)
			}
		}
	}
	requireComesBack(t, otlpfile.WriteFramed, 0, requests...)
	requireComesBack(t, otlpfile.WriteLine, 0, requests...)
}

// sharing returns a request of records under one resource and scope. Prepare is called before each is added.
func sharing(signal request.Signal, records int, prepare func(at *request.Record, i int)) *request.Request {
	r := request.New(signal)
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	if signal == request.Metrics {
		at.Instrument = pmetric.MetricTypeGauge
		at.AppendMetric(pmetric.AggregationTemporalityUnspecified, false)
	}
	for i := range records {
		prepare(at, i)
		at.AppendEmpty()
	}
	return r
}

// sharedValues has the ways in which many records can share a text.
func sharedValues(text string, records int) map[string]*request.Request {
	once := func(signal request.Signal, set func(*request.Record)) *request.Request {
		return sharing(signal, records, func(at *request.Record, i int) {
			if i == 0 {
				set(at)
			}
		})
	}
	inResource := func(at *request.Record) { at.Resource.Attributes().PutStr("blob", text) }
	hidden := once(request.Logs, inResource)
	var record request.Record
	record.Walk(hidden, func() bool {
		record.Attributes.PutStr("blob", "small")
		return true
	})
	return map[string]*request.Request{
		"resource": once(request.Logs, inResource),
		"hidden":   hidden,
		"scope":    once(request.Traces, func(at *request.Record) { at.Scope.Attributes().PutStr("blob", text) }),
		"metric":   once(request.Metrics, func(at *request.Record) { at.Metric.SetDescription(text) }),
		"metadata": once(request.Metrics, func(at *request.Record) { at.Metric.Metadata().PutStr("blob", text) }),
		"otlp part": once(request.Logs, func(at *request.Record) {
			inResource(at)
			at.Resource.SetDroppedAttributesCount(1)
		}),
		"many scopes": sharing(request.Logs, records, func(at *request.Record, i int) {
			inResource(at)
			at.AppendResourceScope("")
			at.Scope.SetName(strconv.Itoa(i))
		}),
	}
}

func totals(requests []*request.Request) (records, size int) {
	for _, r := range requests {
		records += r.Records()
		size += r.Size()
	}
	return records, size
}

func TestASharedValueIsNotRepeated(t *testing.T) {
	text := strings.Repeat("x", 40<<10)
	for place, r := range sharedValues(text, 3000) {
		always, err := mapping.ParseCondition("true", r.Signal)
		require.NoError(t, err)
		table := tableOf(t, r)
		for _, where := range []map[request.Signal]mapping.Condition{nil, {r.Signal: always}} {
			records, size := totals(export(t, replay.Export{Table: table, Where: where}))
			require.Equal(t, 3000, records, place)
			require.InDelta(t, r.Size(), size, float64(len(text))/2, place)
		}
	}
}

func TestLargeResourcesWhoseRowsAlternateAreNotRepeatedAndFitAReceiver(t *testing.T) {
	texts := []string{strings.Repeat("a", 2<<20), strings.Repeat("b", 2<<20), strings.Repeat("c", 2<<20)}
	r := sharing(request.Logs, 12, func(at *request.Record, i int) {
		at.AppendResource("")
		at.Resource.Attributes().PutStr("blob", texts[i%3])
		at.AppendResourceScope("")
	})
	requests := export(t, replay.Export{Table: tableOf(t, r)})
	require.Len(t, requests, 3)
	for _, sent := range requests {
		require.Equal(t, 4, sent.Records())
		require.InDelta(t, 2<<20, sent.Size(), 200)
	}
}

func TestOrdinaryRequestsHaveAThousandRecords(t *testing.T) {
	table := tableOf(t, sharing(request.Logs, 2500, func(*request.Record, int) {}))
	var counts []int
	for _, r := range export(t, replay.Export{Table: table}) {
		counts = append(counts, r.Records())
	}
	require.Equal(t, []int{1000, 1000, 500}, counts)
}

func TestAFailedSendEndsTheExport(t *testing.T) {
	refused := errors.New("refused")
	sends := 0
	e := replay.Export{Table: tableOf(t, sharing(request.Logs, 10, func(*request.Record, int) {})), Batch: 3}
	e.Send = func(context.Context, *request.Request) error {
		sends++
		if sends == 2 {
			return refused
		}
		return nil
	}
	sent, err := e.Run(t.Context())
	require.ErrorIs(t, err, refused)
	require.Equal(t, int64(3), sent)
	require.Equal(t, 2, sends)
}

// wideLog returns a log with many keys in its body, and as many attributes, which hide those of its resource.
func wideLog(keys int) *request.Request {
	r := request.New(request.Logs)
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	at.AppendEmpty()
	for n, into := range []pcommon.Map{at.Resource.Attributes(), at.Attributes, at.Log.Body().SetEmptyMap()} {
		var members xpdata.MapBuilder
		for i := range keys {
			members.AppendEmpty(strconv.Itoa(i)).SetInt(int64(i + n))
		}
		members.UnsafeIntoMap(into)
	}
	return r
}

func TestAWideRecordComesBack(t *testing.T) {
	requireComesBack(t, otlpfile.WriteFramed, 0, wideLog(5000))
}

func benchmarkExport(b *testing.B, name string, r *request.Request) {
	b.Run(name, func(b *testing.B) {
		table := tableOf(b, r)
		b.ReportAllocs()
		var size int
		for b.Loop() {
			_, size = totals(export(b, replay.Export{Table: table}))
		}
		b.ReportMetric(float64(size)/float64(r.Size()), "output/request")
	})
}

func BenchmarkExportSharedValue(b *testing.B) {
	for place, r := range sharedValues(strings.Repeat("x", 1<<20), 50_000) {
		benchmarkExport(b, place, r)
	}
}

func BenchmarkExportWideRecord(b *testing.B) {
	for _, keys := range []int{30_000, 100_000, 1_000_000} {
		benchmarkExport(b, strconv.Itoa(keys), wideLog(keys))
	}
}

func BenchmarkExportShop(b *testing.B) {
	for _, signal := range request.Signals {
		benchmarkExport(b, signal.String(), sample.NewShop(1).Next(signal, 20_000))
	}
}
