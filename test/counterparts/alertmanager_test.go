package counterparts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/metric"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const (
	metricRules = `
groups:
- name: metrics
  rules:
  - alert: Counted
    expr: sum by (route) (orders_total{outcome="error"}) > 0
`
	logRules = `
groups:
- name: logs
  rules:
  - alert: Logged
    expr: sum by (route) (count_over_time({service_name="checkout"} | detected_level="error" [10m])) > 0
`
	// With no wait, the time that is measured is all Lakehouse's and the SDK's.
	alertmanagerConfig = `
route: {receiver: hook, group_by: ['...'], group_wait: 0s, group_interval: 1s}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]
`
)

// webhook notes when each page comes.
type webhook struct {
	mu    sync.Mutex
	pages map[string][]time.Time // by status, alert and route
}

func (h *webhook) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var message struct {
		Status       string
		CommonLabels map[string]string
	}
	_ = json.NewDecoder(r.Body).Decode(&message)
	page := fmt.Sprint(message.Status, " ", message.CommonLabels["alertname"], " ", message.CommonLabels["route"])
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pages[page] = append(h.pages[page], time.Now())
}

func (h *webhook) await(t *testing.T, page string) (times []time.Time) {
	require.Eventually(t, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		times = slices.Clone(h.pages[page])
		return len(times) > 0
	}, 4*time.Minute, 100*time.Millisecond, page)
	return times
}

// newCheckout returns a function that takes an order, in a service whose SDK has the default settings.
func newCheckout(t *testing.T, address string) (order func(route, outcome string)) {
	ctx := context.WithoutCancel(t.Context())
	records, recordsErr := otlploghttp.New(ctx, otlploghttp.WithEndpoint(address), otlploghttp.WithInsecure())
	points, pointsErr := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpoint(address), otlpmetrichttp.WithInsecure())
	identity := resource.NewSchemaless(attribute.String("service.name", "checkout"))
	logs := sdklog.NewLoggerProvider(sdklog.WithResource(identity),
		sdklog.WithProcessor(sdklog.NewBatchProcessor(records)))
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithResource(identity),
		sdkmetric.WithReader(sdkmetric.NewPeriodicReader(points)))
	orders, err := metrics.Meter("shop").Int64Counter("orders")
	require.NoError(t, errors.Join(recordsErr, pointsErr, err))
	t.Cleanup(func() { assert.NoError(t, errors.Join(logs.Shutdown(ctx), metrics.Shutdown(ctx))) })
	return func(route, outcome string) {
		ofRoute := attribute.String("route", route)
		orders.Add(ctx, 1, metric.WithAttributes(ofRoute, attribute.String("outcome", outcome)))
		var record log.Record
		record.SetTimestamp(time.Now())
		record.SetSeverity(map[string]log.Severity{"ok": log.SeverityInfo, "error": log.SeverityError}[outcome])
		record.AddAttributes(ofRoute)
		logs.Logger("shop").Emit(ctx, record)
	}
}

// Everything has its default settings, so this takes about three minutes.
func TestAnSDKsErrorReachesAWebhookThroughAlertmanager(t *testing.T) {
	binary, dir := program(t, "ALERTMANAGER_BIN", "prometheus-alertmanager"), t.TempDir()
	save := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	hook := &webhook{pages: map[string][]time.Time{}}
	receiver := httptest.NewServer(hook)
	t.Cleanup(receiver.Close)
	address := distro.FreeAddress()
	alertmanager := start(t, address, exec.Command(binary, "--web.listen-address", address, "--cluster.listen-address=",
		"--web.external-url", "http://"+address, "--storage.path", t.TempDir(),
		"--config.file", save("alertmanager.yaml", fmt.Sprintf(alertmanagerConfig, receiver.URL))))

	lake := t.TempDir()
	collector := distro.New(t.TempDir(), "lakehouse", distro.Settings{"url": lake})
	require.NoError(t, collector.Start())
	t.Cleanup(collector.Kill)
	flags := []string{
		"--rules", save("metrics.yaml", metricRules), "--log-rules", save("logs.yaml", logRules),
		"--alertmanager", "http://" + address,
	}
	serve := func() *distro.Server {
		server, err := distro.Serve(lake, flags...)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, server.Stop()) })
		return server
	}
	servers := []*distro.Server{serve(), serve()}

	// The delay depends on where in the minute an error falls, so one route fails every five seconds of one.
	order, failed := newCheckout(t, collector.HTTP), map[string]time.Time{}
	var traffic sync.WaitGroup
	t.Cleanup(traffic.Wait)
	traffic.Go(func() {
		for ticks := time.Tick(time.Second); t.Context().Err() == nil; <-ticks {
			order("/", "ok")
		}
	})
	for ticks := time.Tick(5 * time.Second); len(failed) < 12; <-ticks {
		route := fmt.Sprint("/", len(failed))
		failed[route] = time.Now()
		order(route, "error")
	}
	for _, alert := range []string{"Logged", "Counted"} {
		var delays []time.Duration
		for route, at := range failed {
			delays = append(delays, hook.await(t, "firing "+alert+" "+route)[0].Sub(at).Round(time.Second))
		}
		slices.Sort(delays)
		t.Logf("%s: from the error to the webhook %v", alert, delays)
	}

	// Neither the second server nor a restart may page again, and a reload resolves only what it changes.
	for _, server := range servers {
		require.NoError(t, server.Stop())
	}
	restarted := serve()
	require.Eventually(t, func() bool {
		page, _ := restarted.Get("/prometheus/api/v1/alerts")
		return strings.Count(string(page), `"firing"`) == 2*len(failed)
	}, time.Minute, 100*time.Millisecond)
	save("logs.yaml", strings.Replace(logRules, "> 0", "> 100", 1))
	require.NoError(t, restarted.Command.Process.Signal(syscall.SIGHUP))
	for route := range failed {
		hook.await(t, "resolved Logged "+route)
	}
	require.NoError(t, alertmanager.Stop())
	receiver.Close()
	require.Len(t, hook.pages, 3*len(failed))
	for page, times := range hook.pages {
		require.Len(t, times, 1, page)
	}
}
