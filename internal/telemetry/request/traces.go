package request

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
)

var traces = description{
	name:       "traces",
	definition: new(otlp.TracesData).ProtoReflect().Descriptor(),

	create:    func(r *Request) { r.Traces = ptrace.NewTraces() },
	payload:   func(r *Request) any { return &r.Traces },
	records:   func(r *Request) int { return r.Traces.SpanCount() },
	size:      func(r *Request) int { return new(ptrace.ProtoMarshaler).TracesSize(r.Traces) },
	toProto:   func(r *Request) ([]byte, error) { return new(ptrace.ProtoMarshaler).MarshalTraces(r.Traces) },
	toJSON:    func(r *Request) ([]byte, error) { return new(ptrace.JSONMarshaler).MarshalTraces(r.Traces) },
	fromProto: func(b []byte) (*Request, error) { return ofTraces(new(ptrace.ProtoUnmarshaler).UnmarshalTraces(b)) },
	fromJSON:  func(b []byte) (*Request, error) { return ofTraces(new(ptrace.JSONUnmarshaler).UnmarshalTraces(b)) },
	walk:      walkTraces,

	appendResource: func(r *Record, schemaURL string) {
		r.ResourceSpans = r.Traces.ResourceSpans().AppendEmpty()
		r.ResourceSpans.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceSpans.Resource()
	},
	appendScope: func(r *Record, schemaURL string) {
		r.ScopeSpans = r.ResourceSpans.ScopeSpans().AppendEmpty()
		r.ScopeSpans.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeSpans.Scope()
	},
	appendRecord: func(r *Record) {
		r.Span = r.ScopeSpans.Spans().AppendEmpty()
		r.Attributes = r.Span.Attributes()
	},

	copyRecord: func(from, to *Record) { from.Span.CopyTo(to.Span) },
	recordSize: func(r *Record) int { return new(ptrace.ProtoMarshaler).SpanSize(r.Span) },
	dropped: func(r *Record) Dropped {
		return Dropped{r.Span.DroppedAttributesCount(), r.Span.DroppedEventsCount(), r.Span.DroppedLinksCount()}
	},
	ownValues: func(r *Record, holds func(pcommon.Value) bool) bool {
		return allWithin(r.Span.Events(), ptrace.SpanEvent.Attributes, holds) &&
			allWithin(r.Span.Links(), ptrace.SpanLink.Attributes, holds)
	},
}

func ofTraces(payload ptrace.Traces, err error) (*Request, error) {
	return &Request{Signal: Traces, Traces: payload}, err
}

func walkTraces(r *Record, visit func() bool) bool {
	for _, r.ResourceSpans = range r.Traces.ResourceSpans().All() {
		r.enterResource(r.ResourceSpans.Resource(), r.ResourceSpans.SchemaUrl())
		for _, r.ScopeSpans = range r.ResourceSpans.ScopeSpans().All() {
			r.enterScope(r.ScopeSpans.Scope(), r.ScopeSpans.SchemaUrl())
			for _, r.Span = range r.ScopeSpans.Spans().All() {
				r.Attributes, r.Timestamp = r.Span.Attributes(), r.Span.StartTimestamp()
				if !visit() {
					return false
				}
			}
		}
	}
	return true
}
