package sample

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Shop makes the telemetry of a web shop on Kubernetes. It never repeats itself:
// ids, times, users and counters all move on.
type Shop struct {
	// Users is how many different ones there are.
	Users int
	// Now is the event time, which each record advances by about Step.
	Now  time.Time
	Step time.Duration

	rng      *rand.Rand
	counters map[[2]int]float64
}

// NewShop returns the shop that a seed gives.
func NewShop(seed uint64) *Shop {
	return &Shop{
		Users: 50_000, Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Step: time.Millisecond,
		rng: rand.New(rand.NewPCG(seed, 0)), counters: map[[2]int]float64{},
	}
}

var (
	services = []string{"frontend", "checkout", "cart", "catalog", "payment", "shipping", "search", "email"}
	routes   = []string{
		"/api/cart", "/api/products/{id}", "/api/checkout", "/api/search", "/api/orders/{id}", "/healthz",
	}
)

const podsPerService = 3

// Next returns a request of about so many records.
func (s *Shop) Next(signal request.Signal, records int) *request.Request {
	r := request.New(signal)
	r.Envelope = request.NewEnvelope()
	for records > 0 {
		pod := s.rng.IntN(len(services) * podsPerService)
		at := r.AppendScope("https://opentelemetry.io/schemas/1.37.0", "")
		n := min(records, 32+s.rng.IntN(96))
		describePod(at, pod)
		switch signal {
		case request.Logs:
			for range n {
				s.log(at.ScopeLogs.LogRecords().AppendEmpty())
			}
		case request.Traces:
			s.spans(at.ScopeSpans.Spans(), n)
		case request.Metrics:
			n = s.scrape(at, pod)
		}
		records -= n
	}
	return r
}

func describePod(at *request.Record, pod int) {
	service, resource := services[pod/podsPerService], at.Resource.Attributes()
	for _, pair := range [][2]string{
		{"service.name", service}, {"service.version", "2.14.1"}, {"deployment.environment", "production"},
		{"cloud.region", "eu-west-1"}, {"k8s.namespace.name", "shop"},
		{"k8s.pod.name", fmt.Sprintf("%s-7d9f8b6c5-%05x", service, pod*40503&0xfffff)},
		{"host.name", fmt.Sprint("node-", pod%5)}, {"telemetry.sdk.language", "go"},
		{"telemetry.sdk.version", "1.40.0"},
	} {
		resource.PutStr(pair[0], pair[1])
	}
	resource.PutInt("process.pid", int64(1000+pod))
	at.Scope.SetName("shop/" + service)
	at.Scope.SetVersion("0.9.0")
}

func (s *Shop) tick() pcommon.Timestamp {
	s.Now = s.Now.Add(time.Duration(s.rng.Int64N(int64(2*s.Step) + 1)))
	return pcommon.NewTimestampFromTime(s.Now)
}

func (s *Shop) ids() (trace pcommon.TraceID, span pcommon.SpanID) {
	for _, part := range [][]byte{trace[:8], trace[8:], span[:]} {
		binary.LittleEndian.PutUint64(part, s.rng.Uint64())
	}
	return trace, span
}

func (s *Shop) describeCall(into pcommon.Map, failed bool) (route string) {
	route = pick(s.rng, routes...)
	into.PutStr("http.request.method", pick(s.rng, "GET", "GET", "GET", "POST"))
	into.PutStr("http.route", route)
	into.PutInt("http.response.status_code", 200)
	if failed {
		into.PutInt("http.response.status_code", pick[int64](s.rng, 500, 503))
	}
	into.PutStr("user.id", fmt.Sprint("u", s.rng.IntN(s.Users)))
	return route
}

func (s *Shop) log(log plog.LogRecord) {
	failed := s.rng.IntN(50) == 0
	route := s.describeCall(log.Attributes(), failed)
	log.SetTimestamp(s.tick())
	log.SetObservedTimestamp(log.Timestamp())
	log.SetSeverityNumber(plog.SeverityNumberInfo)
	log.Body().SetStr(fmt.Sprintf("served %s in %d ms with %d items for order %d",
		route, s.rng.IntN(300), s.rng.IntN(12), s.rng.IntN(1e6)))
	if failed {
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Body().SetStr(fmt.Sprintf("%s failed: upstream 10.2.%d.%d:8080 timed out",
			route, s.rng.IntN(8), s.rng.IntN(250)))
	} else if s.rng.IntN(3) == 0 {
		log.SetEventName(pick(s.rng, "page.view", "cart.add", "order.paid"))
	}
	log.SetSeverityText(log.SeverityNumber().String())
	if s.rng.IntN(4) == 0 {
		trace, span := s.ids()
		log.SetTraceID(trace)
		log.SetSpanID(span)
	}
}

func (s *Shop) spans(into ptrace.SpanSlice, n int) {
	var root ptrace.Span
	for i := range n {
		span := into.AppendEmpty()
		failed := s.rng.IntN(50) == 0
		trace, id := s.ids()
		span.SetSpanID(id)
		span.SetStartTimestamp(s.tick())
		span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(s.rng.ExpFloat64()*2e7))
		if i == 0 || s.rng.IntN(6) == 0 {
			root = span
			span.SetTraceID(trace)
			span.SetKind(ptrace.SpanKindServer)
			span.SetName(s.describeCall(span.Attributes(), failed))
		} else {
			table := pick(s.rng, "orders", "products", "carts", "users")
			span.SetTraceID(root.TraceID())
			span.SetParentSpanID(root.SpanID())
			span.SetKind(ptrace.SpanKindClient)
			span.SetName("SELECT " + table)
			span.Attributes().PutStr("db.system.name", "postgresql")
			span.Attributes().PutStr("db.query.text", "SELECT * FROM "+table+" WHERE id = $1")
			span.Attributes().PutInt("db.response.returned_rows", s.rng.Int64N(20))
		}
		if failed {
			span.Status().SetCode(ptrace.StatusCodeError)
			event := span.Events().AppendEmpty()
			event.SetName("exception")
			event.SetTimestamp(span.EndTimestamp())
			event.Attributes().PutStr("exception.message", "context deadline exceeded")
		}
	}
}

// metricNames are four sums, four gauges and a histogram.
var metricNames = []string{
	"requests", "errors", "retries", "cache.hits",
	"queue.depth", "connections", "memory.usage", "cpu.utilization", "duration",
}

func (s *Shop) scrape(at *request.Record, pod int) (points int) {
	s.Now = s.Now.Add(60 * s.Step)
	now := s.tick()
	for i, name := range metricNames {
		at.Instrument = pmetric.MetricTypeHistogram
		if i < 4 {
			at.Instrument = pmetric.MetricTypeSum
		} else if i < 8 {
			at.Instrument = pmetric.MetricTypeGauge
		}
		at.AppendMetric(pmetric.AggregationTemporalityCumulative, true)
		at.Metric.SetName("shop." + name)
		at.Metric.SetDescription("The shop's " + name + ", by route.")
		for j, route := range routes {
			key := [2]int{pod, i*len(routes) + j}
			if s.rng.IntN(3) == 0 {
				s.counters[key] += float64(s.rng.IntN(40))
			}
			appendPoint(at, now, s.counters[key])
			at.Attributes.PutStr("http.route", route)
		}
	}
	return len(metricNames) * len(routes)
}

func appendPoint(at *request.Record, now pcommon.Timestamp, total float64) {
	at.AppendEmpty()
	at.Point().(interface{ SetTimestamp(pcommon.Timestamp) }).SetTimestamp(now)
	switch at.Instrument {
	case pmetric.MetricTypeSum:
		at.Number.SetIntValue(int64(total))
	case pmetric.MetricTypeGauge:
		at.Number.SetDoubleValue(float64(int(total)%100) / 4)
	default:
		n := uint64(total)
		at.Histogram.ExplicitBounds().FromRaw([]float64{0.01, 0.1, 1})
		at.Histogram.BucketCounts().FromRaw([]uint64{n / 2, n - n/2 - n/8, n / 8, 0})
		at.Histogram.SetCount(n)
		at.Histogram.SetSum(total * 0.043)
	}
}
