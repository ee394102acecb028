package prometheus_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

const pods, routes = 6, 8

// scrapes returns some minutes of pods with each kind of metric. Their attributes come in any order, two have one
// resource, one restarts with another, and one changes its descriptions.
func scrapes(from, to int) (requests []*request.Request) {
	for minute := from; minute < to; minute++ {
		for pod := range pods {
			rng := rand.New(rand.NewPCG(uint64(minute), uint64(pod)))
			at := servetest.Scope(request.Metrics, nil)
			resource := [][2]string{
				{"service.name", fmt.Sprint("s", pod/2)}, {"service.instance.id", fmt.Sprint("p", max(pod, 1))},
				{"cloud.region", fmt.Sprint("r", pod == 2 && minute > 50)},
			}
			for _, i := range rng.Perm(len(resource)) {
				at.Resource.Attributes().PutStr(resource[i][0], resource[i][1])
			}
			for _, name := range []string{"orders", "queue", "visits", "wait", "size", "gc"} {
				addMetric(at, name, pod, minute, rng)
			}
			requests = append(requests, at.Request)
		}
	}
	return requests
}

func addMetric(at *request.Record, name string, pod, minute int, rng *rand.Rand) {
	at.Instrument = map[string]pmetric.MetricType{
		"orders": pmetric.MetricTypeSum, "queue": pmetric.MetricTypeGauge, "visits": pmetric.MetricTypeSum,
		"wait": pmetric.MetricTypeHistogram, "size": pmetric.MetricTypeExponentialHistogram,
		"gc": pmetric.MetricTypeSummary,
	}[name]
	now, start, temporality := time.Duration(minute)*time.Minute, -time.Hour, cumulative
	if name == "visits" {
		start, temporality = now-time.Minute, delta
	}
	at.AppendMetric(temporality, true)
	at.Metric.SetName(name)
	at.Metric.SetDescription(fmt.Sprint(pod == 4 && minute > 30))
	for route := range routes {
		if name == "visits" && rng.IntN(4) == 0 {
			continue
		}
		at.AppendEmpty()
		at.Attributes.PutInt("route", int64(route))
		at.Point().(timed).SetTimestamp(servetest.After(now + time.Duration(pod)*time.Second))
		at.Point().(timed).SetStartTimestamp(servetest.After(start + time.Duration(pod)*time.Second))
		total := uint64(minute*(route+1) + pod)
		switch at.Instrument {
		case pmetric.MetricTypeHistogram:
			at.Histogram.ExplicitBounds().FromRaw([]float64{1, 2})
			at.Histogram.BucketCounts().FromRaw([]uint64{total, uint64(minute), 0})
			at.Histogram.SetCount(total + uint64(minute))
			at.Histogram.SetSum(float64(total))
		case pmetric.MetricTypeExponentialHistogram:
			at.Exponential.Positive().BucketCounts().FromRaw([]uint64{total, 0, 1})
			at.Exponential.SetCount(total + 1)
		case pmetric.MetricTypeSummary:
			at.Summary.SetCount(total)
			at.Summary.QuantileValues().AppendEmpty().SetValue(float64(rng.IntN(9)))
		default:
			at.Number.SetIntValue(int64(total))
			if minute%20 == 0 {
				exemplar := at.Number.Exemplars().AppendEmpty()
				exemplar.SetTimestamp(servetest.After(now))
				exemplar.SetIntValue(1)
			}
		}
	}
}

var expressions = []string{
	"sum by (job) (rate(orders_total[5m]))", "orders_total{route='3', instance='p4'}", "max(queue offset 20m)",
	"sum(visits_total)", "sum by (instance) (increase(visits_total[10m]))", "sum(queue offset -7m)",
	"histogram_quantile(0.9, sum by (le) (rate(wait_bucket[5m])))", "sum(wait_count) - sum(wait_sum)",
	"sum(rate(size[5m]))", "histogram_count(sum(size))", "sum(gc) + sum(gc_count)", "max(timestamp(queue))",
	"sum by (cloud_region) (queue * on (job, instance) group_left (cloud_region) target_info)",
	"count({route='1'})", "sum(queue) / sum(queue @ end())", "max_over_time(sum(rate(orders_total[3m]))[9m:2m])",
}

func askRange(lake *servetest.Lake, expression string, from, to int64) string {
	return lake.Get(http.StatusOK, v1+"query_range", "query", expression, "start", noon+60*from, "end", noon+60*to,
		"step", 120)
}

func askAll(lake *servetest.Lake) map[string]string {
	answers := map[string]string{}
	for _, expression := range expressions {
		answers[expression] = askRange(lake, expression, 0, 110)
		answers["now "+expression] = lake.Get(http.StatusOK, v1+"query", "query", expression, "time", noon+4000)
	}
	for _, list := range []string{"labels", "series", "label/instance/values", "query_exemplars", "metadata"} {
		answers[list] = lake.Get(http.StatusOK, v1+list, "start", noon+600, "end", noon+2400,
			"match[]", "{route='2'}", "match[]", "target_info", "query", "orders_total{job='s1'}")
	}
	return answers
}

// restarted returns a server on the same lake that remembers nothing.
func restarted(t *testing.T, lake *servetest.Lake) *servetest.Lake {
	next := servetest.New(t)
	next.Bucket, next.Config = lake.Bucket, lake.Config
	return next
}

var metricsTable = table.Delta.Ref("metrics")

func commit(t *testing.T, lake *servetest.Lake, requests []*request.Request, without ...string) {
	schema, batch := rowstest.Table{}.Convert(t, requests...)
	tabletest.Commit(t, lake.Bucket, metricsTable, vector.DayOf(time.Now()), table.Without(schema, without...), batch)
}

func compact(t *testing.T, lake *servetest.Lake, index bool) {
	policy := upkeep.Policy{TargetSize: 1 << 30, All: true, Index: index}
	_, err := upkeep.Compact(t.Context(), laketable.New(lake.Bucket, metricsTable, 0).(table.Versioned), policy, nil)
	require.NoError(t, err)
}

func rowsRead(t *testing.T, lake *servetest.Lake) int {
	page := lake.Get(http.StatusOK, "/metrics")
	line := regexp.MustCompile(`rows_read_total{api="prometheus"} (\d+)`).FindStringSubmatch(page)
	count, err := strconv.Atoi(line[1])
	require.NoError(t, err)
	return count
}

func TestTheAnswersAreTheSameInEachStateOfALake(t *testing.T) {
	released := servetest.New(t)
	for minute := 0; minute < 100; minute += 25 {
		commit(t, released, scrapes(minute, minute+25), rows.SeriesColumn)
	}
	want := askAll(released)
	require.Contains(t, want["now sum(visits_total)"], `"value"`)
	require.Contains(t, want["query_exemplars"], `"exemplars"`)
	check := func(state string, lake *servetest.Lake) {
		lake = restarted(t, lake)
		require.Equal(t, want, askAll(lake), state)
		require.Equal(t, want, askAll(lake), "%s, remembered", state)
		lake = restarted(t, lake)
		lake.Config.Limits.Samples, lake.Config.Limits.Memory = 2000, 1<<20
		require.Equal(t, want, askAll(lake), "%s, in parts", state)
	}
	check("released", released)
	compact(t, released, false)
	check("released and sorted", released)
	compact(t, released, true)
	require.Regexp(t, `^1,[1-9]`, tabletest.Open(t, released.Bucket, "metrics").Files[0].Series)
	check("brought up to speed", released)

	upgraded := servetest.New(t)
	commit(t, upgraded, scrapes(75, 100), rows.SeriesColumn)
	commit(t, upgraded, scrapes(0, 70))
	compact(t, upgraded, false)
	commit(t, upgraded, scrapes(70, 75)[:7], rows.SeriesColumn)
	commit(t, upgraded, scrapes(70, 75)[7:])
	check("with all kinds of file", upgraded)
}

func TestOnlyTheSelectedSeriesOfAnIndexAreRead(t *testing.T) {
	lake := servetest.New(t)
	commit(t, lake, scrapes(0, 100))
	compact(t, lake, false)
	lake.Config.Limits.Rows = 1
	for _, list := range []string{"labels", "label/job/values", "label/__name__/values", "metadata", "series"} {
		lake.Get(http.StatusOK, v1+list, "match[]", "queue")
	}
	require.Zero(t, rowsRead(t, lake))
	require.Len(t, servetest.Data[[]any](lake, v1+"series", "match[]", "{job=~'.+'}", "limit", 3), 3)

	askRange(lake, "queue{route='1'}", 0, 20)
	once := rowsRead(t, lake)
	require.Positive(t, once)
	askRange(lake, "max(queue{route='1'})", 31, 90)
	require.Equal(t, once, rowsRead(t, lake))
}

// Each change comes long enough after the last for the server to read the log again.
func TestARefreshedAnswerIsThatOfANewServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(servetest.Noon.Add(24 * time.Hour)))
		lake, late := servetest.New(t), scrapes(20, 22)
		for i, change := range []func(){
			func() { commit(t, lake, slices.Concat(scrapes(0, 20), scrapes(22, 70))) },
			func() { commit(t, lake, scrapes(70, 72)) },
			func() { commit(t, lake, late[:5]) },
			func() { compact(t, lake, false) },
			func() { commit(t, lake, scrapes(-60, -58)) },
			func() { commit(t, lake, slices.Concat(late[5:], scrapes(72, 90))) },
		} {
			change()
			time.Sleep(time.Minute)
			from, to, fresh := int64(10+4*(i%3)), int64(70+4*i), restarted(t, lake)
			for _, expression := range expressions {
				require.Equal(t, askRange(fresh, expression, from, to), askRange(lake, expression, from, to),
					"change %d: %s", i, expression)
			}
		}
	})
}

func TestAnAnswerIsNotRecalledForTheTimesBetweenItsSteps(t *testing.T) {
	lake := servetest.New(t)
	commit(t, lake, scrapes(0, 70))
	const expression = "sum(rate(orders_total[5m]))"
	askRange(lake, expression, 10, 60)
	require.Equal(t, askRange(restarted(t, lake), expression, 7, 57), askRange(lake, expression, 7, 57))
}

func TestARefreshEvaluatesOnlyTheStepsThatANewFileCanChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(servetest.Noon.Add(24 * time.Hour)))
		lake := servetest.New(t)
		lake.Config.Limits.Memory = 200 << 10 // The points are then too many to be remembered.
		for minute := 0; minute < 300; minute += 10 {
			commit(t, lake, scrapes(minute, minute+10))
		}
		const expression = "sum(rate(orders_total[5m]))"
		askRange(lake, expression, 0, 298)
		first := rowsRead(t, lake)
		commit(t, lake, scrapes(300, 302))
		time.Sleep(time.Minute)
		require.Equal(t, askRange(restarted(t, lake), expression, 2, 300), askRange(lake, expression, 2, 300))
		require.Less(t, rowsRead(t, lake)-first, first/10)
	})
}

func TestTheListOfMetricsIsNotHeldForEachPart(t *testing.T) {
	lake := servetest.New(t)
	for hour := range 40 {
		var all []*request.Request
		for name := range 200 {
			fill := func(at *request.Record, _ int) {
				at.Number.SetTimestamp(servetest.After(time.Duration(hour) * time.Hour))
				at.Number.SetIntValue(1)
			}
			all = append(all, metric(fmt.Sprint("m", name), pmetric.MetricTypeGauge, 0, 1, fill))
		}
		commit(t, lake, all)
	}
	lake.Config.Limits.Memory = 1 << 20
	askRange(restarted(t, lake), `sum({__name__=~"m1.*"})`, 0, 40*60)
	lake.Config.Limits.Samples = 2000
	askRange(lake, `sum({__name__=~"m1.*"})`, 0, 40*60)
}

func TestARowGroupOfLogsMayLieBetweenPoints(t *testing.T) {
	otel := rows.Schemas[0]
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{
		request.Metrics: otel.Columns(request.Metrics, nil), request.Logs: otel.Columns(request.Logs, nil),
	}, nil)
	require.NoError(t, err)
	alone, mixed := servetest.New(t), servetest.New(t)
	sink := laketable.New(mixed.Bucket, metricsTable, 0).NewSink(
		table.SinkOptions{Schema: layout.Schema, Partitions: []string{"otel_date"}})
	require.NoError(t, sink.Open(t.Context()))
	pending := sink.Begin(vector.DayOf(time.Now()), table.RetryAFewTimes)
	logs := []*request.Request{rowstest.LogsAt(servetest.Noon, slices.Repeat([]string{"line"}, 20_000)...)}
	for _, requests := range [][]*request.Request{scrapes(0, 30), logs, logs, scrapes(30, 60)} {
		converter := rows.NewConverter(layout, func(rows.Problem) {})
		for _, r := range requests {
			require.NoError(t, r.Check())
			converter.Append(r, 0, math.MaxInt)
		}
		require.NoError(t, pending.Write(t.Context(), converter.Batch()))
	}
	_, err = pending.Commit(t.Context(), table.Step{Writer: "test", From: 0, To: 1})
	require.NoError(t, err)
	commit(t, alone, scrapes(0, 60))
	require.Equal(t, askRange(alone, "sum(queue)", 0, 60), askRange(mixed, "sum(queue)", 0, 60))
}

func TestAnArchiveIsReadThroughItsIndex(t *testing.T) {
	lake, archived, yesterday := servetest.New(t), servetest.New(t), vector.DayOf(time.Now())-1
	rowstest.Table{Root: lake.Bucket, Ref: metricsTable, Ingested: yesterday}.Commit(t, scrapes(0, 100)...)
	job := archive.Job{From: lake.Bucket, To: archived.Bucket, First: yesterday, Last: yesterday, FileSize: 1 << 30}
	_, err := job.Run(t.Context())
	require.NoError(t, err)
	archived.Config.Limits.Rows = 1
	require.Equal(t, askAll(lake), askAll(archived))
}

func TestSelectorsTakeMemoryOneAfterAnother(t *testing.T) {
	lake := servetest.New(t)
	commit(t, lake, scrapes(0, 10))
	lake.Config.Limits.Memory = 150 << 10
	const one = "sum(rate(orders_total[5m]))"
	lake.Get(http.StatusOK, v1+"query", "query", strings.Repeat(one+" + ", 20)+one, "time", noon+500)
}
