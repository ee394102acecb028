package stored

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// sample is what the translator makes of a point, or one of several.
type sample struct {
	labels      labels.Labels
	start, time int64
	value       float64
	histogram   *histogram.Histogram
	storage.AOptions
}

// targetInfo is the series that holds a resource's attributes.
const targetInfo = "target_info"

// isTargetInfo tells the translator's series from a metric that bears its name.
func (s sample) isTargetInfo() bool {
	return s.MetricFamilyName == targetInfo && s.Metadata.Help == targetInfoHelp
}

const targetInfoHelp = "Target metadata"

// translator gives the names and labels that Prometheus 3 gives to the OTLP that it receives, when that
// promotes scopes and some attributes of resources. It also takes deltas, and keeps all resources apart.
type translator struct {
	settings prometheusremotewrite.Settings
}

func newTranslator(resourceLabels []string) translator {
	promoted := config.OTLPConfig{PromoteResourceAttributes: slices.Concat(usualResourceLabels, resourceLabels)}
	return translator{prometheusremotewrite.Settings{
		AddMetricSuffixes: true, LabelNameUnderscoreSanitization: true, LabelNamePreserveMultipleUnderscores: true,
		AllowDeltaTemporality: true, PromoteScopeMetadata: true,
		PromoteResourceAttributes: prometheusremotewrite.NewPromoteResourceAttributes(promoted),
	}}
}

// translate changes the request. It visits all that it can, even if it fails.
// A sample's exemplars last only for the visit.
func (t translator) translate(ctx context.Context, r *request.Request, visit func(sample)) error {
	assumeCumulative(r)
	identify(r)
	_, err := prometheusremotewrite.NewPrometheusConverter(appender(visit)).FromMetrics(ctx, r.Metrics, t.settings)
	return err
}

// assumeCumulative settles the temporality of the metrics that have none. The translator would refuse them.
func assumeCumulative(r *request.Request) {
	var at request.Record
	at.Walk(r, func() bool {
		if temporality, hasOne := at.Temporality(); !hasOne || temporality == pmetric.AggregationTemporalityDelta {
			return true
		}
		switch at.Instrument {
		case pmetric.MetricTypeSum:
			at.Metric.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		case pmetric.MetricTypeHistogram:
			at.Metric.Histogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		default:
			at.Metric.ExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		}
		return true
	})
}

// appender implements storage.AppenderV2.
type appender func(sample)

func (a appender) Append(
	_ storage.SeriesRef, of labels.Labels, start, time int64, value float64,
	h *histogram.Histogram, _ *histogram.FloatHistogram, options storage.AOptions,
) (storage.SeriesRef, error) {
	a(sample{of, start, time, value, h, options})
	return 0, nil
}

func (appender) Commit() error   { return nil }
func (appender) Rollback() error { return nil }
