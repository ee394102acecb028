package seriesid_test

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

func TestAStoredPointGetsTheIDThatIngestGives(t *testing.T) {
	finder, compared := seriesid.NewFinder(), 0
	for seed := range uint64(300) {
		r := sample.Random(rand.New(rand.NewPCG(seed, 0)), request.Metrics, 0.2)
		if r.Check() != nil || r.Records() == 0 {
			continue
		}
		_, batch := rowstest.Table{}.Convert(t, r, r)
		found, err := finder.IDs(batch, vector.Sequence(nil, int(batch.NumRows())))
		require.NoError(t, err)
		require.Equal(t, vector.Named(batch, rows.SeriesColumn).(*array.Int64).Int64Values(), found.Int64Values(), seed)
		compared += found.Len()
	}
	require.Greater(t, compared, 1000)
}

func TestAnIDDependsOnAllButNumbersTimesAndOrder(t *testing.T) {
	idAfter := func(change func(*request.Record)) int64 {
		at := request.New(request.Metrics).AppendScope("", "")
		at.Instrument = pmetric.MetricTypeHistogram
		at.AppendMetric(pmetric.AggregationTemporalityCumulative, false)
		at.AppendEmpty()
		change(at)
		return rows.SeriesID(at)
	}
	seen := map[int64]bool{}
	for i, change := range []func(*request.Record){
		func(*request.Record) {},
		func(at *request.Record) { at.Resource.Attributes().PutStr("a", "1") },
		func(at *request.Record) { at.Scope.Attributes().PutStr("a", "1") },
		func(at *request.Record) { at.Attributes.PutStr("a", "1") },
		func(at *request.Record) { at.Attributes.PutInt("a", 1) },
		func(at *request.Record) { at.Attributes.PutStr("a1", "") },
		func(at *request.Record) { _ = at.Attributes.FromRaw(map[string]any{"a": "1", "b": "2"}) },
		func(at *request.Record) { _ = at.Attributes.FromRaw(map[string]any{"a": "2", "b": "1"}) },
		func(at *request.Record) { at.Scope.SetName("a") },
		func(at *request.Record) { at.Scope.SetVersion("a") },
		func(at *request.Record) { at.Metric.SetName("a") },
		func(at *request.Record) { at.Metric.SetUnit("a") },
		func(at *request.Record) { at.Metric.Histogram().SetAggregationTemporality(1) },
		func(at *request.Record) { at.Histogram.ExplicitBounds().Append(1) },
		func(at *request.Record) { at.Histogram.BucketCounts().Append(1) },
		func(at *request.Record) { at.Histogram.SetSum(1) },
	} {
		id := idAfter(change)
		require.False(t, seen[id], i)
		seen[id] = true
		for range 8 { // Go orders a map anew each time.
			require.Equal(t, id, idAfter(func(at *request.Record) {
				change(at)
				at.Histogram.SetCount(7)
				at.Histogram.SetTimestamp(8)
				at.Histogram.SetStartTimestamp(9)
			}), i)
		}
	}
}
