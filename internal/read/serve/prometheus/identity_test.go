package prometheus_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

type attributes = map[string]any

// counter rises by one a second from some value, and is sent every 15 seconds between two times after noon.
func counter(resource attributes, first int64, started, from, to time.Duration) *request.Record {
	at := servetest.Scope(request.Metrics, resource)
	at.Instrument = pmetric.MetricTypeSum
	at.AppendMetric(cumulative, true)
	at.Metric.SetName("calls")
	for t := from; t <= to; t += 15 * time.Second {
		at.AppendEmpty()
		at.Number.SetStartTimestamp(servetest.After(started))
		at.Number.SetTimestamp(servetest.After(t))
		at.Number.SetIntValue(first + int64((t - from).Seconds()))
	}
	return at
}

func valueAt(lake *servetest.Lake, query string, after time.Duration) string {
	return lake.Series(v1+"query", "query", query, "time", noon+int64(after.Seconds()))["[]"]
}

func TestPointsThatDifferInAnyAttributeAreNeverOneSeries(t *testing.T) {
	pay := func(more attributes) attributes {
		all := attributes{"service.name": "pay"}
		maps.Copy(all, more)
		return all
	}
	onPoints := func(key string, value any) func(*request.Record) {
		return func(at *request.Record) {
			for _, point := range at.Metric.Sum().DataPoints().All() {
				servetest.Put(point.Attributes(), attributes{key: value})
			}
		}
	}
	type sender struct {
		resource attributes
		change   func(*request.Record)
	}
	for name, two := range map[string][2]sender{
		"pod": {
			{resource: pay(attributes{"k8s.pod.name": "a"})},
			{resource: pay(attributes{"k8s.pod.name": "b"})},
		},
		"no service": {{resource: attributes{"mine": 1}}, {resource: attributes{"mine": 2}}},
		"one instance": {
			{resource: pay(attributes{"service.instance.id": "i", "process.pid": 1})},
			{resource: pay(attributes{"service.instance.id": "i", "process.pid": 2})},
		},
		"type": {{resource: pay(attributes{"n": 1})}, {resource: pay(attributes{"n": "1"})}},
		"namespace": {
			{resource: attributes{"service.name": "a/pay"}},
			{resource: pay(attributes{"service.namespace": "a"})},
		},
		"scope name": {{pay(nil), func(at *request.Record) { at.Scope.SetName("a") }}, {resource: pay(nil)}},
		"nameless":   {{pay(nil), func(at *request.Record) { at.Scope.SetVersion("1") }}, {resource: pay(nil)}},
		"scope attribute": {
			{pay(nil), func(at *request.Record) { at.Scope.Attributes().PutStr("name", "a") }},
			{pay(nil), func(at *request.Record) { at.Scope.Attributes().PutStr("name", "b") }},
		},
		"a point's job": {{pay(nil), onPoints("job", "a")}, {pay(nil), onPoints("job", "b")}},
		"hidden by a point": {
			{pay(attributes{"host.name": "a"}), onPoints("host.name", "c")},
			{pay(attributes{"host.name": "b"}), onPoints("host.name", "c")},
		},
		"a point's instance": {
			{pay(attributes{"host.name": "a", "n": 1}), onPoints("instance", "db")},
			{pay(attributes{"host.name": "a", "n": 2}), onPoints("instance", "db")},
		},
	} {
		lake := servetest.New(t)
		for i, s := range two {
			at := counter(s.resource, int64(1000+49_000*i), -time.Hour, 0, 5*time.Minute)
			if s.change != nil {
				s.change(at)
			}
			lake.Commit(at.Request)
		}
		require.Equal(t, "2", valueAt(lake, "round(sum(rate(calls_total[2m])), 0.001)", 5*time.Minute), name)
	}
}

func TestTheUsualAttributesAreLabelsAndTheOthersCanBeJoined(t *testing.T) {
	lake := servetest.New(t)
	lake.Config.ResourceLabels = []string{"team"}
	for _, pod := range []string{"a", "b"} {
		resource := attributes{"service.name": "pay", "k8s.pod.name": pod, "team": "money", "zone": "z" + pod}
		lake.Commit(counter(resource, 7, 0, 0, 0).Request)
	}
	lake.Commit(counter(attributes{"service.name": "cart", "service.instance.id": "c1"}, 7, 0, 0, 0).Request)
	for query, want := range map[string][]string{
		`calls_total{job="cart"}`: {
			"[__name__:calls_total instance:c1 job:cart service_name:cart]",
		},
		`sum by (k8s_pod_name, team) (calls_total{job="pay"})`: {
			"[k8s_pod_name:a team:money]", "[k8s_pod_name:b team:money]",
		},
		`sum by (zone) (calls_total * on (job, instance) group_left (zone) target_info)`: {"[zone:za]", "[zone:zb]"},
	} {
		got := lake.Series(v1+"query", "query", query, "time", noon)
		require.Equal(t, want, slices.Sorted(maps.Keys(got)), query)
	}
}

func TestReplicasWithOneResourceAreAddedUp(t *testing.T) {
	same := attributes{"service.name": "pay"}
	lake := servetest.New(t,
		counter(same, 1000, -time.Hour, 0, time.Hour).Request,
		counter(same, 0, 20*time.Minute, 20*time.Minute+7*time.Second, 30*time.Minute+7*time.Second).Request)
	for minute, want := range map[time.Duration]string{10: "1", 20: "1", 23: "2", 30: "2", 33: "1", 50: "1"} {
		require.Equal(t, want, valueAt(lake, "round(sum(rate(calls_total[2m])), 0.001)", minute*time.Minute), minute)
	}
	require.Equal(t, "4200", valueAt(lake, "round(sum(increase(calls_total[1h])), 50)", time.Hour))
	for minute, want := range map[time.Duration]int{19: 1000 + 1140, 25: 1000 + 1500 + 285, 50: 1000 + 3000} {
		require.Equal(t, fmt.Sprint(want), valueAt(lake, "sum(calls_total)", minute*time.Minute))
	}

	for _, apart := range []time.Duration{time.Millisecond, time.Second, time.Minute} {
		inStep := servetest.New(t,
			counter(same, 1000, -time.Hour, 0, time.Hour).Request,
			counter(same, 50, apart-time.Hour, 0, time.Hour).Request)
		require.Equal(t, "2", valueAt(inStep, "round(sum(rate(calls_total[5m])), 0.001)", 30*time.Minute), apart)
		require.Equal(t, fmt.Sprint(1050+3600), valueAt(inStep, "sum(calls_total)", 30*time.Minute), apart)
	}

	restarted := servetest.New(t,
		counter(same, 1000, -time.Hour, 0, 5*time.Minute).Request,
		counter(same, 15, 5*time.Minute, 5*time.Minute+15*time.Second, 10*time.Minute).Request)
	require.Equal(t, "1", valueAt(restarted, "sum(resets(calls_total[10m]))", 10*time.Minute))
}

func TestABoundThatIsInfiniteOrRepeatedCountsOnce(t *testing.T) {
	for _, temporality := range []pmetric.AggregationTemporality{delta, cumulative} {
		wait := metric("wait", pmetric.MetricTypeHistogram, temporality, 1, func(at *request.Record, _ int) {
			at.Histogram.ExplicitBounds().FromRaw([]float64{1, 1, 2, math.Inf(1)})
			at.Histogram.BucketCounts().FromRaw([]uint64{5, 1, 3, 1, 0})
			at.Histogram.SetCount(10)
		})
		lake := servetest.New(t, wait)
		require.Equal(t, map[string]string{"[le:1]": "6", "[le:2]": "9", "[le:+Inf]": "10"},
			lake.Series(v1+"query", "query", "sum by (le) (wait_bucket)", "time", noon))
	}
}

func TestTheJoinOutlastsARestartUnderOneInstanceID(t *testing.T) {
	process := func(pid int) attributes {
		return attributes{"service.name": "pay", "service.instance.id": "pay-0", "process.pid": pid}
	}
	lake := servetest.New(t,
		counter(process(1), 0, 0, 0, 10*time.Minute).Request,
		counter(process(2), 0, 11*time.Minute, 11*time.Minute, 20*time.Minute).Request)
	const joined = "count by (process_pid) (calls_total * on (job, instance) group_left (process_pid) target_info)"
	require.Equal(t, map[string]string{"[process_pid:1]": "1", "[process_pid:2]": "2 1"},
		lake.Series(v1+"query_range", "query", joined, "start", noon+540, "end", noon+1020, "step", 240))
}

func TestASenderWhoseStartDriftsIsStillOneSender(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, drift := range map[string]func(i int) time.Duration{
		"steadily": func(i int) time.Duration { return time.Duration(i) * 300 * time.Millisecond },
		"once":     func(i int) time.Duration { return time.Duration(i/38) * 2 * time.Second },
		"rounded":  func(i int) time.Duration { return time.Duration(i%2) * time.Second },
		"jittery":  func(int) time.Duration { return time.Duration(random.IntN(20)) * time.Millisecond },
	} {
		lake := servetest.New(t, metric("c", pmetric.MetricTypeSum, cumulative, 41, func(at *request.Record, i int) {
			fill(at, drift(i)-time.Hour, time.Duration(i)*15*time.Second, uint64(1000+15*i))
		}))
		for query, want := range map[string]string{
			"sum(c_total)": "1600", "round(sum(rate(c_total[5m])), 0.001)": "1", "sum(irate(c_total[5m]))": "1",
		} {
			require.Equal(t, want, valueAt(lake, query, 10*time.Minute), "%s: %s", name, query)
		}
	}
}

func TestAStartThatIsNoTimeMakesNoDeltaOfATotal(t *testing.T) {
	const instrument = pmetric.MetricTypeExponentialHistogram
	lake := servetest.New(t, metric("e", instrument, cumulative, 41, func(at *request.Record, i int) {
		fill(at, 0, time.Duration(i)*15*time.Second, uint64(1000+15*i))
		at.Exponential.SetStartTimestamp(1<<63 + 1)
	}))
	require.Equal(t, "1", valueAt(lake, "round(sum(histogram_count(rate(e[5m]))), 0.001)", 10*time.Minute))
}

func TestTargetInfoHasTheTimesOfRunsThatOnlyLookAlike(t *testing.T) {
	gauge := func(name string, minutes ...int) *request.Request {
		return metric(name, pmetric.MetricTypeGauge, 0, len(minutes), func(at *request.Record, i int) {
			at.Resource.Attributes().PutStr("cloud.region", "r")
			at.Number.SetTimestamp(servetest.After(time.Duration(minutes[i]) * time.Minute))
			at.Number.SetIntValue(1)
		})
	}
	lake := servetest.New(t)
	commit(t, lake, []*request.Request{gauge("a", 0, 20, 60), gauge("b", 0, 40, 60)})
	require.Equal(t, "1", valueAt(lake, "count(b)", 40*time.Minute))
	require.Equal(t, "1", valueAt(lake, "count(target_info)", 40*time.Minute))
}
