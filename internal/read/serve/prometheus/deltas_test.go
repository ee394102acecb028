package prometheus_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// deltasAt has a delta for the minute before each of some minutes after noon.
func deltasAt(name string, minutes []time.Duration, values ...int64) *request.Request {
	return metric(name, pmetric.MetricTypeSum, delta, len(minutes), func(at *request.Record, i int) {
		at.Number.SetStartTimestamp(servetest.After((minutes[i] - 1) * time.Minute))
		at.Number.SetTimestamp(servetest.After(minutes[i] * time.Minute))
		at.Number.SetIntValue(values[i])
		at.Metric.Sum().SetIsMonotonic(values[len(values)-1] >= 0)
	})
}

func TestDeltasOfSeveralSendersAreAddedAndRepeatedSamplesAreNot(t *testing.T) {
	six := func(at *request.Record, _ int) { at.Number.SetIntValue(6) }
	deltas, totals := metric("a", pmetric.MetricTypeSum, delta, 2, six), metric("b", pmetric.MetricTypeSum, 0, 2, six)
	lake := servetest.New(t, deltas, deltas, totals, totals)
	require.Equal(t, "24", valueAt(lake, "sum(a_total)", time.Minute))
	require.Equal(t, "6", valueAt(lake, "sum(b_total)", time.Minute))
}

func TestTheIncreaseOfDeltasThatAreSentOnlyWhenSomethingHappens(t *testing.T) {
	for _, minutes := range [][]time.Duration{{10}, {30}, {-180, 20}, {3, 4}, {2, 28}} {
		var want float64
		for i, minute := range minutes {
			if minute > 0 {
				want += float64(5 + i)
			}
		}
		lake := servetest.New(t, deltasAt("errors", minutes, 5, 6))
		for _, window := range []string{"30m", "3h"} {
			got := valueAt(lake, "sum(increase(errors_total["+window+"]))", 30*time.Minute)
			increase, err := strconv.ParseFloat(got, 64)
			require.NoError(t, err, minutes)
			require.InDelta(t, want, increase, 1e-9, "%v in %s", minutes, window)
		}
	}
}

func TestAnUpDownCounterOfDeltasIsTheSumOfThemAll(t *testing.T) {
	const later = 3 * 24 * 60
	lake := servetest.New(t, deltasAt("open", []time.Duration{0, later}, 10, -3))
	require.Equal(t, "10", valueAt(lake, "sum(open)", 5*time.Minute))
	require.Equal(t, "7", valueAt(lake, "sum(open)", later*time.Minute))
}

func TestASenderOfDeltasThatHasStoppedReadsAsZeroAndThenAsAbsent(t *testing.T) {
	lake := servetest.New(t, deltasAt("errors", []time.Duration{1, 2, 3}, 60, 60, 60))
	require.Empty(t, valueAt(lake, "sum(rate(errors_total[5m]))", -5*time.Minute))
	require.Equal(t, "0", valueAt(lake, "sum(rate(errors_total[5m]))", 10*time.Minute))
	require.Empty(t, valueAt(lake, "absent(errors_total)", 10*time.Minute))
	require.Equal(t, "1", valueAt(lake, "absent(errors_total)", 40*time.Minute))
}

// randomSenders are of every type that counts, in bursts from an evening on. They share one resource.
func randomSenders(rng *rand.Rand) (sent []*request.Request) {
	instruments := map[string]pmetric.MetricType{
		"c": pmetric.MetricTypeSum, "h": pmetric.MetricTypeHistogram, "e": pmetric.MetricTypeExponentialHistogram,
	}
	for range 8 {
		name := string("cche"[rng.IntN(4)])
		temporality, total := []pmetric.AggregationTemporality{delta, delta, cumulative}[rng.IntN(3)], uint64(0)
		every := []time.Duration{time.Second, 15 * time.Second, time.Minute, 7 * time.Minute}[rng.IntN(4)]
		began := 10*time.Hour + time.Duration(rng.Int64N(int64(3*time.Hour)))
		now := began
		sent = append(sent, metric(name+temporality.String(), instruments[name], temporality, 1+rng.IntN(30),
			func(at *request.Record, _ int) {
				now += every * time.Duration(1+rng.IntN(8)/7*rng.IntN(40))
				start, count := now-every, rng.Uint64N(9)
				if total += count; temporality == cumulative {
					start, count = began, total
				}
				fill(at, start, now, count)
			}))
	}
	return sent
}

func fill(at *request.Record, start, end time.Duration, count uint64) {
	times := at.Point().(timed)
	times.SetStartTimestamp(servetest.After(start))
	times.SetTimestamp(servetest.After(end))
	switch at.Instrument {
	case pmetric.MetricTypeSum:
		at.Number.SetIntValue(int64(count))
	case pmetric.MetricTypeHistogram:
		at.Histogram.ExplicitBounds().FromRaw([]float64{1})
		at.Histogram.BucketCounts().FromRaw([]uint64{count / 2, count - count/2})
		at.Histogram.SetCount(count)
	default:
		at.Exponential.Positive().BucketCounts().FromRaw([]uint64{count})
		at.Exponential.SetCount(count)
	}
}

// valuesOf returns a range query's values by their series and time.
func valuesOf(lake *servetest.Lake, query string, start, end, step int64) map[string]float64 {
	type answer struct {
		Result []struct {
			Metric map[string]string
			Values [][2]any
		}
	}
	values := map[string]float64{}
	for _, s := range servetest.Data[answer](lake, v1+"query_range",
		"query", query, "start", start, "end", end, "step", step).Result {
		for _, v := range s.Values {
			values[fmt.Sprint(s.Metric, int64(v[0].(float64)))], _ = strconv.ParseFloat(v[1].(string), 64)
		}
	}
	return values
}

func TestAnExpressionHasOneValueAtOneTimeWhateverTheRange(t *testing.T) {
	queries := []string{
		"cDelta_total", "cDelta_total - cDelta_total offset 20m", "absent(cDelta_total)", "rate(cDelta_total[5m])",
		"increase(cDelta_total[1h])", "irate(cDelta_total[3m])", "increase(cDelta_total[10m:1m])",
		"delta(cDelta_total[10m])", "count_over_time(cDelta_total[10m])", "max_over_time(cDelta_total[1h])",
		"histogram_quantile(0.3, rate(hDelta_bucket[5m])) > 0", "hDelta_count",
		"histogram_count(eDelta)", "histogram_count(rate(eDelta[5m]))",
		"cCumulative_total", "rate(cCumulative_total[5m])", "histogram_count(increase(eCumulative[10m]))",
	}
	const step = 13 * 60
	start, compared := noon+10*3600, 0
	end := start + 20*step
	for seed := range uint64(6) {
		lake := servetest.New(t, randomSenders(rand.New(rand.NewPCG(seed, 0)))...)
		for _, query := range queries {
			graph, alerts := valuesOf(lake, query, start, end, step), map[string]float64{}
			for at := start; at <= end; at += step {
				for key, value := range valuesOf(lake, query, at, at, step) {
					alerts[key] = value
				}
			}
			require.InDeltaMapValues(t, graph, alerts, 1e-9, "seed %d: %s", seed, query)
			compared += len(graph)
		}
	}
	require.Greater(t, compared, 300)
}

func TestWindowsSideBySideAddUpToAllTheDeltas(t *testing.T) {
	minutes := []time.Duration{3, 4, 10, 29, 30, 75}
	lake := servetest.New(t, deltasAt("errors", minutes, 1, 2, 4, 8, 16, 32))
	for _, window := range []int64{30, 60, 120, 300, 3600} {
		var total float64
		for _, value := range valuesOf(lake, fmt.Sprintf("increase(errors_total[%ds])", window), noon, noon+7200,
			window) {
			total += value
		}
		require.InDelta(t, 63, total, 1e-9, window)
	}
}

func TestTheLastRateOfDeltasIsThatOfAllTheirSenders(t *testing.T) {
	sentAt := func(offset time.Duration) *request.Request {
		return metric("c", pmetric.MetricTypeSum, delta, 5, func(at *request.Record, i int) {
			fill(at, time.Duration(i)*time.Minute+offset, time.Duration(i+1)*time.Minute+offset, 60)
		})
	}
	lake := servetest.New(t, sentAt(0), sentAt(time.Second))
	for _, query := range []string{"sum(irate(c_total[3m]))", "sum(rate(c_total[3m]))"} {
		require.Equal(t, "2", valueAt(lake, query, 4*time.Minute+30*time.Second), query)
	}
}

func TestAnIdleSenderOfDeltasKeepsItsTargetInfo(t *testing.T) {
	sent := deltasAt("errors", []time.Duration{1}, 5)
	sent.Metrics.ResourceMetrics().At(0).Resource().Attributes().PutStr("zone", "a")
	const joined = "sum(errors_total * on (job, instance) group_left () target_info)"
	require.Equal(t, "5", valueAt(servetest.New(t, sent), joined, 33*time.Minute))
}
