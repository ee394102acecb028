package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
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
				at.Exponential.SetScale(int32(scrape))
			}
			return true
		})
		scrapes = append(scrapes, r)
	}
	return scrapes
}

func describe(all []*series) (lines []string) {
	for _, one := range all {
		for _, p := range one.points {
			// Adding zero drops the sign of a zero, as OTLP's encoding does.
			line := fmt.Sprint(one.labels, p.time, p.number+0, math.Float64bits(p.number) == math.Float64bits(stale))
			if h := p.histogram; h != nil {
				line += fmt.Sprint(h.Count, h.Schema, h.PositiveBuckets)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// translateWhole is the slow way: each point goes through the translator by itself.
func translateWhole(t *testing.T, from *table.Snapshot) (all []*series) {
	s := selection{anyOf: [][]*labels.Matcher{nil}, series: map[string]*series{}}
	add := func(made sample) {
		to, _ := s.seriesOf(made.labels)
		p := point{time: made.time, number: made.value}
		if made.histogram != nil {
			p.histogram = made.histogram.ToFloat(nil)
		}
		// Of two buckets with one bound, the later one counts.
		to.points = append(slices.DeleteFunc(to.points, func(other point) bool { return other.time == p.time }), p)
	}
	export := replay.Export{Table: from, Batch: 1, Send: func(ctx context.Context, point *request.Request) error {
		_ = newTranslator(nil).translate(ctx, point, add)
		return nil
	}}
	_, err := export.Run(t.Context())
	require.NoError(t, err)
	for _, one := range s.series {
		one.finish(0, math.MaxInt64)
		all = append(all, one)
	}
	return all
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
		s := selection{
			translator: newTranslator(nil), query: q, anyOf: [][]*labels.Matcher{nil},
			keep: samples, end: math.MaxInt64,
		}
		got, err := s.run(t.Context())
		require.NoError(t, err)
		want := describe(translateWhole(t, q.Table.Snapshot))
		require.ElementsMatch(t, want, describe(got), "seed %d", seed)
		compared += len(want)
	}
	require.Greater(t, compared, 500)
}

func TestTheVersionIsThatOfTheEngine(t *testing.T) {
	module, err := os.ReadFile("../../../../go.mod")
	require.NoError(t, err)
	require.Contains(t, string(module),
		"github.com/prometheus/prometheus v0."+strings.Replace(version, ".", "", 1)+"\n")
}
