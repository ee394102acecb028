package alerting

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics are those of the rules. The notifier has its own.
type metrics struct {
	evaluations, failures, seconds *prometheus.CounterVec
	loaded                         prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer, delay func() time.Duration) *metrics {
	with := promauto.With(prometheus.WrapRegistererWithPrefix("lakehouse_serve_", registry))
	counter := func(name, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"file", "group", "alert"})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "rules_delay_seconds", Help: "How far the last rule is behind, beyond its interval and query_offset.",
	}, func() float64 { return delay().Seconds() })
	return &metrics{
		evaluations: counter("rule_evaluations_total", "Evaluations of a rule."),
		failures:    counter("rule_failures_total", "Evaluations of a rule that failed."),
		seconds:     counter("rule_seconds_total", "The time of a rule's evaluations, with their wait for a turn."),
		loaded: with.NewGauge(prometheus.GaugeOpts{
			Name: "rules_loaded", Help: "1 if the rule files were accepted when they were last read, and 0 if not.",
		}),
	}
}

// counts are the metrics of one rule.
type counts struct{ evaluations, failures, seconds prometheus.Counter }

func (m *metrics) of(d definition) counts {
	labels := prometheus.Labels{"file": strings.ToValidUTF8(d.file, "?"), "group": d.group, "alert": d.name}
	return counts{m.evaluations.With(labels), m.failures.With(labels), m.seconds.With(labels)}
}
