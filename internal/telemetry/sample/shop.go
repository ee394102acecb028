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
	routes   = []string{"/api/cart", "/api/products/{id}", "/api/checkout", "/api/search", "/api/orders/{id}", "/healthz"}
)

const podsPerService = 3

// Next returns a request of about so many records.
func (s *Shop) Next(signal request.Signal, records int) *request.Request {
	r := request.New(signal)
	r.Envelope = request.NewEnvelope()
	for records > 0 {
		pod := s.rng.IntN(len(services) * podsPerService)
		at, n := r.AppendScope("https://opentelemetry.io/schemas/1.37.0", ""), min(records, 32+s.rng.IntN(96))
		describePod(at, pod)
		switch signal {
		case request.Logs:
			for range n {
				s.log(at.ScopeLogs.LogRecords().AppendEmpty())
			}
		case request.Traces:
			s.spans(at.ScopeSpans.Spans(), n)
		case request.Metrics:
			n = s.scrape(at.ScopeMetrics.Metrics(), pod)
		}
		records -= n
	}
	return r
}

func describePod(at *request.Record, pod int) {
	service, resource := services[pod/podsPerService], at.Resource.Attributes()
	for _, pair := range [][2]string{
		{"service.name", service}, {"service.version", "2.14.1"}, {"deployment.environment", "production"}, {"cloud.region", "eu-west-1"},
		{"k8s.namespace.name", "shop"}, {"k8s.pod.name", fmt.Sprintf("%s-7d9f8b6c5-%05x", service, pod*40503&0xfffff)},
		{"host.name", fmt.Sprint("node-", pod%5)}, {"telemetry.sdk.language", "go"}, {"telemetry.sdk.version", "1.40.0"},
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
	if into.PutInt("http.response.status_code", 200); failed {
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
	log.Body().SetStr(fmt.Sprintf("served %s in %d ms with %d items for order %d", route, s.rng.IntN(300), s.rng.IntN(12), s.rng.IntN(1e6)))
	if failed {
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Body().SetStr(fmt.Sprintf("%s failed: upstream 10.2.%d.%d:8080 timed out", route, s.rng.IntN(8), s.rng.IntN(250)))
	} else if s.rng.IntN(3) == 0 {
		log.SetEventName(pick(s.rng, "page.view", "cart.add", "order.paid"))
	}
	if log.SetSeverityText(log.SeverityNumber().String()); s.rng.IntN(4) == 0 {
		trace, span := s.ids()
		log.SetTraceID(trace)
		log.SetSpanID(span)
	}
}

func (s *Shop) spans(into ptrace.SpanSlice, n int) {
	var root ptrace.Span
	for i := range n {
		span, failed := into.AppendEmpty(), s.rng.IntN(50) == 0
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

func (s *Shop) scrape(into pmetric.MetricSlice, pod int) (points int) {
	s.Now = s.Now.Add(60 * s.Step)
	now := s.tick()
	for i, name := range []string{"requests", "errors", "retries", "cache.hits", "queue.depth", "connections", "memory.usage", "cpu.utilization", "duration"} {
		metric := into.AppendEmpty()
		metric.SetName("shop." + name)
		metric.SetDescription("The shop's " + name + ", by route.")
		for j, route := range routes {
			key := [2]int{pod, i*len(routes) + j}
			if s.rng.IntN(3) == 0 {
				s.counters[key] += float64(s.rng.IntN(40))
			}
			point := s.point(metric, i, s.counters[key])
			point.SetTimestamp(now)
			point.Attributes().PutStr("http.route", route)
			points++
		}
	}
	return points
}

func (s *Shop) point(metric pmetric.Metric, i int, total float64) interface {
	SetTimestamp(pcommon.Timestamp)
	Attributes() pcommon.Map
} {
	fresh := metric.Type() == pmetric.MetricTypeEmpty
	switch {
	case i < 4:
		if fresh {
			metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			metric.Sum().SetIsMonotonic(true)
		}
		point := metric.Sum().DataPoints().AppendEmpty()
		point.SetIntValue(int64(total))
		return point
	case i < 8:
		if fresh {
			metric.SetEmptyGauge()
		}
		point := metric.Gauge().DataPoints().AppendEmpty()
		point.SetDoubleValue(float64(int(total)%100) / 4)
		return point
	}
	if fresh {
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	}
	point, n := metric.Histogram().DataPoints().AppendEmpty(), uint64(total)
	point.ExplicitBounds().FromRaw([]float64{0.01, 0.1, 1})
	point.BucketCounts().FromRaw([]uint64{n / 2, n - n/2 - n/8, n / 8, 0})
	point.SetCount(n)
	point.SetSum(total * 0.043)
	return point
}
