package prometheus_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const v1 = "/prometheus/api/v1/"

var noon = servetest.Noon.Unix()

type timed interface {
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

// metric makes a request with one point for each minute from noon.
func metric(
	name string, instrument pmetric.MetricType, temporality pmetric.AggregationTemporality, minutes int,
	fill func(at *request.Record, minute int),
) *request.Request {
	at := servetest.Scope(request.Metrics, map[string]any{"service.name": "shop"})
	at.Instrument = instrument
	at.AppendMetric(temporality, true)
	at.Metric.SetName(name)
	at.Metric.SetDescription("About " + name)
	for minute := range minutes {
		at.AppendEmpty()
		at.Point().(timed).SetTimestamp(servetest.After(time.Duration(minute) * time.Minute))
		fill(at, minute)
	}
	return at.Request
}

const cumulative, delta = pmetric.AggregationTemporalityCumulative, pmetric.AggregationTemporalityDelta

func shop(t *testing.T) *servetest.Lake {
	return servetest.New(t,
		metric("orders", pmetric.MetricTypeSum, cumulative, 4, func(at *request.Record, minute int) {
			at.Number.SetIntValue(int64(60 * minute))
			at.Attributes.PutStr("http.route", "/pay")
			exemplar := at.Number.Exemplars().AppendEmpty() // Each point repeats it.
			exemplar.SetTimestamp(servetest.After(0))
			exemplar.SetIntValue(1)
			exemplar.SetTraceID(pcommon.TraceID{15: 1})
		}),
		metric("queue", pmetric.MetricTypeGauge, 0, 3, func(at *request.Record, minute int) {
			at.Number.SetDoubleValue(1.5)
			at.Number.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(minute == 2))
		}),
		metric("visits", pmetric.MetricTypeSum, delta, 4, func(at *request.Record, _ int) { at.Number.SetIntValue(6) }),
		metric("wait", pmetric.MetricTypeHistogram, delta, 4, func(at *request.Record, _ int) {
			at.Metric.SetUnit("s")
			at.Histogram.ExplicitBounds().FromRaw([]float64{1, 2})
			at.Histogram.BucketCounts().FromRaw([]uint64{1, 2, 1})
			at.Histogram.SetCount(4)
		}),
		metric("size", pmetric.MetricTypeExponentialHistogram, delta, 4, func(at *request.Record, minute int) {
			at.Exponential.SetScale(int32(minute % 2))
			at.Exponential.Positive().BucketCounts().FromRaw([]uint64{3})
			at.Exponential.SetCount(3)
		}),
		metric("gc", pmetric.MetricTypeSummary, 0, 4, func(at *request.Record, _ int) {
			quantile := at.Summary.QuantileValues().AppendEmpty()
			quantile.SetQuantile(0.5)
			quantile.SetValue(7)
		}))
}

func TestEachTypeOfMetricAsGrafanaAsksForIt(t *testing.T) {
	lake := shop(t)
	for query, want := range map[string]map[string]string{
		"orders_total": {
			"[__name__:orders_total http_route:/pay job:shop service_name:shop]": "60 120 180",
		},
		"sum(irate(orders_total[2m]))": {"[]": "1 1 1"},
		"sum(queue)":                   {"[]": "1.5"}, // It is stale after that.
		"sum(visits_total)":            {"[]": "12 18 24"},
		"sum(gc{quantile='0.5'})":      {"[]": "7 7 7"},
		"histogram_count(size)":        {"[job:shop service_name:shop]": "6 9 12"},
		"histogram_quantile(0.5, rate(wait_seconds_bucket[2m]))": {"[job:shop service_name:shop]": "1.5 1.5 1.5"},
		"wait_seconds_sum": {},
	} {
		got := lake.Series(v1+"query_range", "query", query, "start", noon+60, "end", noon+180, "step", "1m")
		require.Equal(t, want, got, query)
	}
	require.JSONEq(t, `{"status": "success", "data": {"resultType": "scalar", "result": [4, "2"]}}`,
		lake.Get(http.StatusOK, v1+"query", "query", "1+1", "time", 4))
}

func TestALargeAnswerCountsAsMemory(t *testing.T) {
	lake := shop(t)
	lake.Config.Limits.Memory = 100 << 10
	body := lake.Get(http.StatusUnprocessableEntity, v1+"query_range",
		"query", "last_over_time(gc[1d])", "start", noon, "end", noon+10_000, "step", 1)
	require.Contains(t, body, "--max-memory")
}

func TestLists(t *testing.T) {
	lake := shop(t)
	for _, c := range [][]any{
		{`["__name__", "http_route", "job", "le", "quantile", "service_name"]`, "labels"},
		{`["__name__", "job", "service_name"]`, "labels", "match[]", "queue", "start", noon, "end", noon + 60},
		{`[]`, "labels", "start", noon + 600},
		{`["+Inf", "1"]`, "label/le/values", "limit", 2},
		{`["gc", "gc_count", "gc_sum", "orders_total", "queue", "size", "target_info", "visits_total",
			"wait_seconds_bucket", "wait_seconds_count", "wait_seconds_sum"]`, "label/__name__/values"},
		{`["orders_total"]`, "label/__name__/values", "match[]", `{http_route="/pay"}`},
		{`[{"__name__": "queue", "job": "shop", "service_name": "shop"},
			{"__name__": "size", "job": "shop", "service_name": "shop"}]`,
			"series", "match[]", "size", "match[]", "queue"},
		{`{"wait_seconds": [{"type": "histogram", "unit": "seconds", "help": "About wait"}]}`,
			"metadata", "metric", "wait_seconds"},
		{`[{"seriesLabels": {"__name__": "orders_total", "http_route": "/pay", "job": "shop", "service_name": "shop"},
			"exemplars": [
			{"labels": {"trace_id": "00000000000000000000000000000001"}, "value": "1", "timestamp": 1772366400}]}]`,
			"query_exemplars", "query", "rate(orders_total[1m]) + queue", "start", noon, "end", noon + 60},
	} {
		require.JSONEq(t, c[0].(string), string(servetest.Data[json.RawMessage](lake, v1+c[1].(string), c[2:]...)), c)
	}
}

func TestAPointThatPrometheusWouldRefuseGivesAWarning(t *testing.T) {
	lake := servetest.New(t, metric("queue", pmetric.MetricTypeGauge, 0, 2, func(at *request.Record, minute int) {
		at.Attributes.PutStr([]string{"fine", "..."}[minute], "x")
	}))
	body := lake.Get(http.StatusOK, v1+"query", "query", "queue", "time", noon+60)
	require.Contains(t, body, `"fine":"x"`)
	require.Contains(t, body, "some points are left out")
}

func TestWrongRequestsNameTheirCause(t *testing.T) {
	lake := shop(t)
	for want, parameters := range map[string][]any{
		"unclosed left parenthesis":  {"query", "rate(", "start", 1, "end", 2, "step", 1},
		"start and end are required": {"query", "1", "step", 1},
		"at least a millisecond":     {"query", "1", "start", 1, "end", 2},
		"the parameter end must be":  {"query", "1", "start", 1, "end", "1e300", "step", 1},
	} {
		body := lake.Get(http.StatusBadRequest, v1+"query_range", parameters...)
		require.Contains(t, body, want)
		require.Contains(t, body, `"errorType":"bad_data"`)
	}
	const clash = `gc + on (job) {__name__=~"gc_.*"}`
	require.Contains(t, lake.Get(http.StatusUnprocessableEntity, v1+"query", "query", clash, "time", noon),
		"duplicate series")
}
