package counterparts

import (
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const (
	scrapes     = 100
	scrapeEvery = 15 * time.Second
)

// instance makes the metrics of one process. It restarts once, and one of its gauges goes stale.
type instance struct {
	*rand.Rand
	service, id string
	began       time.Time
	totals      map[string]uint64
}

func shopMetrics(began time.Time) (requests []*request.Request) {
	var instances []*instance
	for i, service := range []string{"checkout", "checkout", "payment"} {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		instances = append(instances, &instance{random, service, fmt.Sprint("pod-", i), began, map[string]uint64{}})
	}
	for scrape := range scrapes {
		for _, one := range instances {
			requests = append(requests, one.scrape(scrape))
		}
	}
	return requests
}

func (in *instance) grow(name string, by int) uint64 {
	in.totals[name] += uint64(in.IntN(by))
	return in.totals[name]
}

func (in *instance) scrape(number int) *request.Request {
	if number == 60 && in.id == "pod-1" {
		clear(in.totals)
	}
	now := in.began.Add(time.Duration(number)*scrapeEvery + time.Duration(in.IntN(1e9)))
	at := request.New(request.Metrics).AppendScope("", "")
	for key, value := range map[string]string{
		"service.name": in.service, "service.namespace": "shop", "service.instance.id": in.id,
		"host.name": "node-" + in.id,
	} {
		at.Resource.Attributes().PutStr(key, value)
	}
	const cumulative, delta = pmetric.AggregationTemporalityCumulative, pmetric.AggregationTemporalityDelta
	for _, m := range []struct {
		name, unit  string
		instrument  pmetric.MetricType
		temporality pmetric.AggregationTemporality
	}{
		{"shop.orders", "{order}", pmetric.MetricTypeSum, cumulative},
		{"shop.sent", "By", pmetric.MetricTypeSum, delta},
		{"shop.carts", "", pmetric.MetricTypeSum, cumulative},
		{"cpu.utilization", "1", pmetric.MetricTypeGauge, 0},
		{"http.duration", "s", pmetric.MetricTypeHistogram, cumulative},
		{"db.duration", "ms", pmetric.MetricTypeHistogram, delta},
		{"payload.size", "By", pmetric.MetricTypeExponentialHistogram, cumulative},
		{"batch.size", "", pmetric.MetricTypeExponentialHistogram, delta},
		{"gc.pause", "s", pmetric.MetricTypeSummary, 0},
	} {
		at.Instrument = m.instrument
		at.AppendMetric(m.temporality, m.name != "shop.carts")
		at.Metric.SetName(m.name)
		at.Metric.SetUnit(m.unit)
		for _, route := range []string{"/pay", "/cart/{id}"} {
			if m.instrument == pmetric.MetricTypeGauge && route == "/pay" && number > 70 {
				continue
			}
			at.AppendEmpty()
			at.Point().(interface{ SetTimestamp(pcommon.Timestamp) }).SetTimestamp(pcommon.NewTimestampFromTime(now))
			at.Attributes.PutStr("http.route", route)
			at.Attributes.PutInt("http.status", 200+300*int64(len(route)%4/2))
			count := func(part string) uint64 { return in.grow(m.name+route+part, 9) }
			if m.temporality == delta || m.name == "shop.carts" {
				count = func(string) uint64 { return uint64(in.IntN(9)) }
			}
			in.fill(at, count, now)
			if m.instrument == pmetric.MetricTypeGauge && route == "/pay" && number == 70 {
				at.Number.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
			}
		}
	}
	return at.Request
}

func (in *instance) fill(at *request.Record, count func(part string) uint64, now time.Time) {
	low, middle, high := count("low"), count("middle"), count("high")
	total, sum := low+middle+high, 0.05*float64(low)+0.5*float64(middle)+2*float64(high)
	switch at.Instrument {
	case pmetric.MetricTypeSum:
		at.Number.SetIntValue(int64(total))
	case pmetric.MetricTypeGauge:
		at.Number.SetDoubleValue(in.Float64())
	case pmetric.MetricTypeHistogram:
		at.Histogram.ExplicitBounds().FromRaw([]float64{0.1, 1})
		at.Histogram.BucketCounts().FromRaw([]uint64{low, middle, high})
		at.Histogram.SetCount(total)
		at.Histogram.SetSum(sum)
	case pmetric.MetricTypeExponentialHistogram:
		at.Exponential.SetScale(2)
		at.Exponential.Positive().SetOffset(3)
		at.Exponential.Positive().BucketCounts().FromRaw([]uint64{middle, 0, high})
		at.Exponential.SetZeroCount(low)
		at.Exponential.SetCount(total)
		at.Exponential.SetSum(sum)
	case pmetric.MetricTypeSummary:
		at.Summary.SetCount(total)
		at.Summary.SetSum(sum)
		quantile := at.Summary.QuantileValues().AppendEmpty()
		quantile.SetQuantile(0.99)
		quantile.SetValue(in.Float64())
	}
	temporality, _ := at.Temporality()
	if exemplars, hasThem := at.Exemplars(); hasThem && temporality == pmetric.AggregationTemporalityCumulative {
		e := exemplars.AppendEmpty()
		e.SetTimestamp(pcommon.NewTimestampFromTime(now.Add(-time.Second)))
		e.SetDoubleValue(2 * in.Float64())
		e.SetTraceID(pcommon.TraceID{1, byte(in.IntN(256))})
	}
}
