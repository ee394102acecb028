package prometheus_test

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// scriptSample has a time and a start in the script's milliseconds. A start of zero is none.
type scriptSample struct {
	start, time int64
	number      float64
	histogram   *histogram.FloatHistogram
}

type scriptSeries struct {
	labels  labels.Labels
	samples []scriptSample
}

// scriptEpoch is added to the scripts' times. They begin in 1970, and a lake takes a time before 2000 for missing.
var scriptEpoch = time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

// These are the reasons why a script's series cannot be in a lake. All but the last hold for
// Prometheus's own receiver of OTLP too.
const (
	inTheLake     = "none"
	oddName       = "the translation of OTLP would change a name"
	customBuckets = "a histogram with custom buckets becomes classic series"
	oddCounts     = "OTLP counts in whole numbers that are not negative"
	ownHint       = "OTLP has no gauge histograms, and no hints of resets"
	inferredHint  = "a query expects the hint not_reset, which Prometheus's chunks add and a lake leaves unknown"
)

// hasInferredHint matches the histograms that five such queries read.
var hasInferredHint = regexp.MustCompile(
	`^{__name__="(metric", (id="[12]"|type="counter\w*")|some_metric", env="3")}$`).MatchString

var isPlainName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9:]*(_[a-zA-Z0-9:]+)*$`).MatchString

func (s *scriptSeries) obstacle() string {
	for name, text := range s.labels.Map() {
		if name == model.MetricNameLabel && !isPlainName(text) || !model.LegacyValidation.IsValidLabelName(name) {
			return oddName
		}
	}
	for _, sample := range s.samples {
		switch h := sample.histogram; {
		case h == nil:
		case h.UsesCustomBuckets():
			return customBuckets
		case !hasWholeCounts(h):
			return oddCounts
		case h.CounterResetHint != histogram.UnknownCounterReset:
			return ownHint
		case hasInferredHint(s.labels.String()):
			return inferredHint
		}
	}
	return inTheLake
}

func hasWholeCounts(h *histogram.FloatHistogram) bool {
	for _, counts := range [][]float64{{h.Count, h.ZeroCount}, h.PositiveBuckets, h.NegativeBuckets} {
		for _, count := range counts {
			if count < 0 || count != math.Trunc(count) || math.IsInf(count, 0) {
				return false
			}
		}
	}
	return true
}

// otlpPoint is what the points of all instruments have.
type otlpPoint interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

// appendTo makes a number a counter if it is named like one, and otherwise a gauge.
func (s scriptSample) appendTo(metrics pmetric.MetricSlice, of labels.Labels) {
	const cumulative = pmetric.AggregationTemporalityCumulative
	metric := metrics.AppendEmpty()
	metric.SetName(of.Get(model.MetricNameLabel))
	var point otlpPoint
	switch {
	case s.histogram != nil:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(cumulative)
		point = setHistogram(metric.ExponentialHistogram().DataPoints().AppendEmpty(), s.histogram)
	case strings.HasSuffix(metric.Name(), "_total"):
		metric.SetEmptySum().SetAggregationTemporality(cumulative)
		metric.Sum().SetIsMonotonic(true)
		point = setNumber(metric.Sum().DataPoints().AppendEmpty(), s.number)
	default:
		point = setNumber(metric.SetEmptyGauge().DataPoints().AppendEmpty(), s.number)
	}
	point.SetTimestamp(pcommon.NewTimestampFromTime(time.UnixMilli(scriptEpoch + s.time)))
	if s.start != 0 {
		point.SetStartTimestamp(pcommon.NewTimestampFromTime(time.UnixMilli(scriptEpoch + s.start)))
	}
	point.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(value.IsStaleNaN(s.number)))
	of.Range(func(l labels.Label) {
		if l.Name != model.MetricNameLabel {
			point.Attributes().PutStr(l.Name, l.Value)
		}
	})
}

func setNumber(point pmetric.NumberDataPoint, number float64) otlpPoint {
	if !value.IsStaleNaN(number) {
		point.SetDoubleValue(number)
	}
	return point
}

func setHistogram(point pmetric.ExponentialHistogramDataPoint, h *histogram.FloatHistogram) otlpPoint {
	point.SetScale(h.Schema)
	point.SetCount(uint64(h.Count))
	point.SetSum(h.Sum)
	point.SetZeroCount(uint64(h.ZeroCount))
	point.SetZeroThreshold(h.ZeroThreshold)
	setBuckets(point.Positive(), h.PositiveSpans, h.PositiveBuckets)
	setBuckets(point.Negative(), h.NegativeSpans, h.NegativeBuckets)
	return point
}

func setBuckets(into pmetric.ExponentialHistogramDataPointBuckets, spans []histogram.Span, counts []float64) {
	for i, span := range spans {
		if i == 0 {
			into.SetOffset(span.Offset - 1) // OTLP numbers a bucket by its lower bound, and Prometheus by its upper.
		} else {
			into.BucketCounts().Append(make([]uint64, span.Offset)...)
		}
		for _, count := range counts[:span.Length] {
			into.BucketCounts().Append(uint64(count))
		}
		counts = counts[span.Length:]
	}
}
