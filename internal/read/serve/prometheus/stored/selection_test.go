package stored

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	telemetry "github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// randomScrapes returns arbitrary metrics several times over, so that rows share their shapes.
// Each point has a time of its own, and no start, exemplars or deltas.
func randomScrapes(seed uint64) (scrapes []*request.Request) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for scrape := range 3 {
		r := telemetry.Random(rand.New(rand.NewPCG(seed, 0)), request.Metrics, 0.1)
		var at request.Record
		at.Walk(r, func() bool {
			now = now.Add(time.Second)
			at.Metric.SetName(cmp.Or(at.Metric.Name(), "unnamed"))
			at.Point().(interface{ SetTimestamp(pcommon.Timestamp) }).SetTimestamp(pcommon.NewTimestampFromTime(now))
			at.Point().(interface{ SetStartTimestamp(pcommon.Timestamp) }).SetStartTimestamp(0)
			if exemplars, hasThem := at.Exemplars(); hasThem {
				exemplars.RemoveIf(func(pmetric.Exemplar) bool { return true })
			}
			switch at.Instrument {
			case pmetric.MetricTypeSum:
				at.Metric.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			case pmetric.MetricTypeHistogram:
				at.Metric.Histogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
				at.Histogram.SetCount(min(at.Histogram.Count(), math.MaxInt64)) // A column holds no more.
				for i, count := range at.Histogram.BucketCounts().All() {
					at.Histogram.BucketCounts().SetAt(i, min(count, math.MaxInt64))
				}
				if scrape == 2 {
					at.Histogram.RemoveSum()
					at.Histogram.BucketCounts().Append(3)
				}
			case pmetric.MetricTypeExponentialHistogram:
				at.Metric.ExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
				at.Exponential.SetScale(int32(5 * scrape))
				small(at.Exponential.Positive())
				small(at.Exponential.Negative())
				at.Exponential.SetCount(at.Exponential.Count() % 1000)
				at.Exponential.SetZeroCount(at.Exponential.ZeroCount() % 1000)
			}
			return true
		})
		scrapes = append(scrapes, r)
	}
	return scrapes
}

// small keeps buckets within what the translator adds up without overflow.
func small(buckets pmetric.ExponentialHistogramDataPointBuckets) {
	buckets.SetOffset(buckets.Offset() % 1000)
	for i, count := range buckets.BucketCounts().All() {
		buckets.BucketCounts().SetAt(i, count%1000+1)
	}
}

func describe(set labels.Labels, time int64, number float64, h *histogram.FloatHistogram) string {
	// Adding zero drops the sign of a zero, as OTLP's encoding does.
	line := fmt.Sprint(set, time, number+0, value.IsStaleNaN(number))
	if h != nil && value.IsStaleNaN(h.Sum) {
		return line + " stale"
	}
	if h != nil {
		line += fmt.Sprint(h.Schema, h.Compact(0))
	}
	return line
}

// translateWhole is the slow way: each point goes through the translator by itself.
func translateWhole(t *testing.T, from *table.Snapshot) []string {
	lines := map[string]string{} // Of two buckets with one bound, the later one counts.
	add := func(made sample) {
		var h *histogram.FloatHistogram
		if made.histogram != nil {
			h = made.histogram.ToFloat(nil)
		}
		lines[fmt.Sprint(made.labels, made.time)] = describe(made.labels, made.time, made.value, h)
	}
	export := replay.Export{Table: from, Batch: 1, Send: func(ctx context.Context, point *request.Request) error {
		_ = newTranslator(nil).translate(ctx, point, add)
		return nil
	}}
	_, err := export.Run(t.Context())
	require.NoError(t, err)
	return slices.Collect(maps.Values(lines))
}

// selectAll asks for the series from the last to the first, which the engine never does.
func selectAll(t *testing.T, q *api.Query) (lines []string) {
	from := NewSource(NewCatalog(nil), q)
	defer from.Close()
	all := querier{from: from}.Select(t.Context(), false, &storage.SelectHints{End: math.MaxInt64})
	var found []storage.Series
	for all.Next() {
		found = append(found, all.At())
	}
	var it chunkenc.Iterator
	for _, one := range slices.Backward(found) {
		for it = one.Iterator(it); it.Next() != chunkenc.ValNone; {
			time, number := it.At()
			var h *histogram.FloatHistogram
			if it.Seek(time) == chunkenc.ValFloatHistogram {
				_, h = it.AtFloatHistogram(nil)
			}
			lines = append(lines, describe(one.Labels(), time, number, h))
		}
	}
	require.NoError(t, from.Err)
	return lines
}

func TestReadingColumnsGivesWhatTranslatingEachPointDoes(t *testing.T) {
	compared := 0
	for seed := range uint64(60) {
		scrapes, root := randomScrapes(seed), tabletest.Memory()
		if scrapes[0].Records() == 0 || scrapes[0].Check() != nil {
			continue
		}
		readtest.Commit(t, root, table.Delta.Ref("metrics"), "otel", scrapes...)
		q := &api.Query{
			Budget: &records.Budget{Limits: records.DefaultLimits}, Cache: api.NewFileCache(),
			Table: records.Of(tabletest.Open(t, root, "metrics")),
		}
		want := translateWhole(t, q.Table.Snapshot)
		require.ElementsMatch(t, want, selectAll(t, q), "seed %d", seed)
		compared += len(want)
	}
	require.Greater(t, compared, 500)
}

func TestAListWithALimitTranslatesNoMoreSeriesThanItNeeds(t *testing.T) {
	r, root := request.New(request.Metrics), tabletest.Memory()
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	at.Instrument = pmetric.MetricTypeGauge
	at.AppendMetric(pmetric.AggregationTemporalityUnspecified, false)
	at.Metric.SetName("queue")
	for route := range 500 {
		at.AppendEmpty()
		at.Attributes.PutInt("route", int64(route))
		at.Number.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	}
	readtest.Commit(t, root, table.Delta.Ref("metrics"), "otel", r)
	q := &api.Query{
		Budget: &records.Budget{Limits: records.DefaultLimits}, Cache: api.NewFileCache(),
		Table: records.Of(tabletest.Open(t, root, "metrics")),
	}
	c := NewCatalog(nil)
	values, err := c.NewList(q, time.Time{}, time.Time{}, 3).LabelValues(t.Context(), "route")
	require.NoError(t, err)
	require.Len(t, values, 4)
	found, err := c.NewList(q, time.Time{}, time.Time{}, 5).Series(t.Context())
	require.NoError(t, err)
	require.Len(t, found, 6)

	values, err = c.NewList(q, time.Time{}, time.Time{}, 0).LabelValues(t.Context(), "route")
	require.NoError(t, err)
	require.Len(t, values, 500)
}
