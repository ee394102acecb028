package serve

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// metrics are the server's own.
type metrics struct {
	registry                *prometheus.Registry
	requests, rows, refused *prometheus.CounterVec
	seconds                 *prometheus.HistogramVec
	open                    prometheus.Gauge
}

func newMetrics(files *api.FileCache, footers *scanner.Cache) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("lakehouse_serve_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := prometheus.HistogramOpts{
		Name: "request_duration_seconds", Help: "The time to answer, with the wait for a turn.",
		Buckets: []float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30},
	}
	for name, size := range map[string]func() int{"results": files.Size, "footers": footers.FooterBytes} {
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "cache_bytes", Help: "The memory that is kept for later queries.",
			ConstLabels: prometheus.Labels{"cache": name},
		}, func() float64 { return float64(size()) })
	}
	return &metrics{
		registry: registry,
		requests: counter("requests_total", "Requests that were answered.", "api", "code"),
		rows:     counter("rows_read_total", "Rows that queries have decoded.", "api"),
		refused:  counter("refused_total", "Queries that passed a limit.", "flag"),
		seconds:  with.NewHistogramVec(seconds, []string{"api"}),
		open:     with.NewGauge(prometheus.GaugeOpts{Name: "requests_open", Help: "Requests that run or wait."}),
	}
}

func (m *metrics) count(apiName string, next http.Handler) http.Handler {
	label := prometheus.Labels{"api": apiName}
	next = promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(label), next)
	next = promhttp.InstrumentHandlerDuration(m.seconds.MustCurryWith(label), next)
	return promhttp.InstrumentHandlerInFlight(m.open, next)
}

func (m *metrics) page() http.Handler { return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}) }
