package request

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Level is a layer of a request. Each encloses the next.
type Level int

// The levels. Logs and spans have one, empty, metric level in each scope.
const (
	RequestLevel Level = iota
	ResourceLevel
	ScopeLevel
	MetricLevel
	RecordLevel
)

// Record is a log, span or point with all that encloses it.
// Only the fields of its signal and instrument are set.
type Record struct {
	*Request
	// Changed is the outermost level that Walk has moved on since the caller last set it.
	Changed Level

	Resource          pcommon.Resource
	Scope             pcommon.InstrumentationScope
	ResourceSchemaURL string
	ScopeSchemaURL    string
	Attributes        pcommon.Map
	Timestamp         pcommon.Timestamp // a log's or point's time, or a span's start

	ResourceLogs plog.ResourceLogs
	ScopeLogs    plog.ScopeLogs
	Log          plog.LogRecord

	ResourceSpans ptrace.ResourceSpans
	ScopeSpans    ptrace.ScopeSpans
	Span          ptrace.Span

	ResourceMetrics pmetric.ResourceMetrics
	ScopeMetrics    pmetric.ScopeMetrics
	Metric          pmetric.Metric
	Instrument      pmetric.MetricType
	Number          pmetric.NumberDataPoint
	Histogram       pmetric.HistogramDataPoint
	Exponential     pmetric.ExponentialHistogramDataPoint
	Summary         pmetric.SummaryDataPoint
	Start           pcommon.Timestamp
	PointFlags      pmetric.DataPointFlags
}

// Dropped counts what the sender left out of a record.
type Dropped struct{ Attributes, Events, Links uint32 }

// Dropped returns the record's own dropped counts.
func (r *Record) Dropped() Dropped { return descriptions[r.Signal].dropped(r) }

// SizeOf returns the bytes of protobuf that one level takes, without those inside it. It may be a few too many.
func (r *Record) SizeOf(level Level) int {
	const framing = 6 // the most that a tag and a length add to a message
	if level < RecordLevel {
		return framing + r.Only(level).Size()
	}
	return framing + descriptions[r.Signal].recordSize(r)
}

// Walk points r at each record of a request in turn, while visit returns true.
// It reports whether it reached the end.
func (r *Record) Walk(request *Request, visit func() bool) bool {
	*r = Record{Request: request}
	return descriptions[request.Signal].walk(r, visit)
}

func (r *Record) enterResource(resource pcommon.Resource, schemaURL string) {
	r.Resource, r.ResourceSchemaURL = resource, schemaURL
	r.Changed = min(r.Changed, ResourceLevel)
}

func (r *Record) enterScope(scope pcommon.InstrumentationScope, schemaURL string) {
	r.Scope, r.ScopeSchemaURL = scope, schemaURL
	r.Changed = min(r.Changed, ScopeLevel)
}
