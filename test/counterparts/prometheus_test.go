package counterparts

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

var promQL = strings.Split(strings.TrimSpace(`
shop_orders_total
shop_carts
cpu_utilization_ratio
http_duration_seconds_bucket
http_duration_seconds_sum
gc_pause_seconds
gc_pause_seconds_count
payload_size_bytes
shop_orders_total{instance=~"pod-[01]", http_status="200"}
shop_orders_total{missing=""}
rate(shop_orders_total[1m])
rate(shop_orders_total[5m])
irate(shop_orders_total[1m])
increase(shop_orders_total[10m])
resets(shop_orders_total[10m])
sum without (instance) (rate(shop_orders_total[2m]))
delta(shop_carts[3m])
idelta(shop_carts[1m])
deriv(cpu_utilization_ratio[5m])
predict_linear(shop_orders_total[5m], 600)
changes(shop_carts[5m])
avg_over_time(cpu_utilization_ratio[2m])
max_over_time(cpu_utilization_ratio[2m])
count_over_time(cpu_utilization_ratio[2m])
last_over_time(cpu_utilization_ratio[10m])
quantile_over_time(0.9, cpu_utilization_ratio[5m])
stddev_over_time(shop_carts[5m])
timestamp(shop_orders_total)
topk(2, cpu_utilization_ratio)
quantile(0.5, cpu_utilization_ratio)
count_values("carts", shop_carts)
shop_orders_total offset 5m
shop_orders_total offset -2m
shop_orders_total @ end() offset 10m
max_over_time(rate(shop_orders_total[1m])[5m:30s])
min_over_time(shop_carts[5m:])
cpu_utilization_ratio > 0.5
shop_carts > bool 10
shop_carts unless cpu_utilization_ratio
shop_orders_total / ignoring (http_status) shop_carts
rate(http_duration_seconds_sum[5m]) / rate(http_duration_seconds_count[5m])
sum by (host_name) (rate(shop_orders_total[2m]) * on (job, instance) group_left (host_name) target_info)
label_replace(shop_carts, "pod", "$1", "instance", "pod-(.*)")
histogram_quantile(0.5, sum by (le, job) (rate(http_duration_seconds_bucket[5m])))
histogram_quantile(0.9, sum by (job) (rate(payload_size_bytes[5m])))
histogram_fraction(0, 2, increase(payload_size_bytes[5m]))
histogram_avg(rate(payload_size_bytes[2m]))
sum(rate(payload_size_bytes[2m]))
scalar(count(shop_carts)) * vector(time() % 7)
`), "\n")

// ofDeltas are compared only away from the ends of the data, where Prometheus has no samples of an idle series.
// Their rates are not compared, since Prometheus extrapolates where the lake adds up.
var ofDeltas = strings.Split(strings.TrimSpace(`
target_info
shop_sent_bytes_total
db_duration_milliseconds_bucket
db_duration_milliseconds_sum
histogram_count(batch_size)
{job="shop/payment", __name__!="batch_size"}
{__name__=~"shop_.*", http_route!="/pay"}
count by (__name__) ({instance="pod-2"})
absent(cpu_utilization_ratio{http_route="/pay"})
absent_over_time(nothing[5m])
`), "\n")

func TestPrometheusGivesTheSameAnswers(t *testing.T) {
	address, dir := distro.FreeAddress(), t.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	usualLabels := strings.Fields(`service.name service.namespace service.version deployment.environment
		deployment.environment.name host.name container.name k8s.cluster.name k8s.namespace.name k8s.node.name
		k8s.deployment.name k8s.pod.name k8s.container.name`)
	promoting, _ := json.Marshal(distro.Settings{"otlp": distro.Settings{
		"promote_resource_attributes": usualLabels, "promote_scope_metadata": true,
	}})
	require.NoError(t, os.WriteFile(config, promoting, 0o600))
	theirs := start(t, address, exec.Command(program(t, "PROMETHEUS_BIN", "prometheus"),
		"--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address,
		"--web.enable-otlp-receiver", "--enable-feature", "exemplar-storage,otlp-deltatocumulative"))
	require.Eventually(t, func() bool {
		_, err := theirs.Get("/-/ready")
		return err == nil
	}, time.Minute, 50*time.Millisecond)
	began := time.Now().Add(-40 * time.Minute).Truncate(time.Second)
	p := newPair(t, theirs, "http://"+address+"/api/v1/otlp", "/prometheus", shopMetrics(began))
	first, last := began.Unix(), began.Add(scrapes*scrapeEvery).Unix()

	same := func(path string, parameters ...any) {
		want, got := ask[struct{ Data any }](p, "/api/v1/"+path, parameters...)
		require.NotEmpty(t, want.Data, parameters)
		if members, isObject := want.Data.(map[string]any); isObject && members["resultType"] == "matrix" {
			require.NotEmpty(t, members["result"], parameters)
		}
		assert.Equal(t, canonical(want.Data), canonical(got.Data), "%s %v", path, parameters)
	}
	for _, query := range promQL {
		same("query_range", "query", query, "start", first-60, "end", last+400, "step", 23)
		same("query", "query", query, "time", last-100)
	}
	for _, query := range ofDeltas {
		same("query_range", "query", query, "start", first+330, "end", last-15, "step", 23)
		same("query", "query", query, "time", last-100)
	}
	t.Log(len(promQL)+len(ofDeltas), "queries were compared")
	same("query", "query", "cpu_utilization_ratio[1h]", "time", last)
	period := []any{"start", first, "end", last}
	same("labels", period...)
	same("label/__name__/values", period...)
	same("label/le/values", period...)
	same("label/instance/values", append(period, "match[]", `{job="shop/checkout"}`)...)
	same("series", append(period, "match[]", `{job=~".+"}`)...)
	for _, name := range []string{"shop_orders_total", "http_duration_seconds_bucket", "payload_size_bytes"} {
		same("query_exemplars", "query", name, "start", first+100, "end", last-100)
	}

	promtool := func(url string) string {
		out, err := exec.Command(program(t, "PROMETHEUS_BIN", "promtool"), "query", "range",
			"--start", fmt.Sprint(first), "--end", fmt.Sprint(last), url,
			"sum by (job) (shop_orders_total)").CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	want := promtool("http://" + address)
	require.Contains(t, want, "shop/payment")
	require.Equal(t, want, promtool("http://"+p.ours.Address+"/prometheus"))
}

const traceIDLength = 32

// onlyOurs is the label with which Lakehouse keeps apart the resources that Prometheus would merge.
const onlyOurs = "otel_resource_id"

// canonical sorts lists of series, and rounds numbers to ten digits, since the order of a sum is free.
func canonical(value any) any {
	switch value := value.(type) {
	case map[string]any:
		delete(value, onlyOurs)
		for key, member := range value {
			value[key] = canonical(member)
		}
	case []any:
		isOfObjects := false
		if at := slices.IndexFunc(value, func(item any) bool { return item == onlyOurs }); at >= 0 {
			return canonical(slices.Delete(value, at, at+1))
		}
		for i, item := range value {
			value[i] = canonical(item)
			_, isOfObjects = item.(map[string]any)
		}
		if isOfObjects {
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	case string:
		if number, err := strconv.ParseFloat(value, 64); err == nil && len(value) != traceIDLength {
			return strconv.FormatFloat(number, 'g', 10, 64)
		}
	}
	return value
}
