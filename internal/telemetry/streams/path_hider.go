package streams

import (
	"context"
	"regexp"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const pathKey = attribute.Key("url.path")

var (
	hiddenPath = pathKey.String("/otlp")
	// mayHoldSecret matches a stream's path, and any other with an element as long as a secret.
	mayHoldSecret = regexp.MustCompile(`(?i)/otlp/|[^/]{` + strconv.Itoa(shortestSecret) + `}`)
)

// PathHider takes secrets out of the paths in the collector's own spans. It works as a span starts, since the
// receiver may reject a request, such as one of an unknown encoding, before any middleware has seen it.
type PathHider struct{}

// Register makes it see the spans of a provider, if that is the SDK's.
func (h PathHider) Register(provider trace.TracerProvider) {
	switch p := provider.(type) {
	case interface{ Unwrap() trace.TracerProvider }:
		h.Register(p.Unwrap())
	case interface{ RegisterSpanProcessor(sdktrace.SpanProcessor) }:
		p.RegisterSpanProcessor(h)
	}
}

// OnStart implements sdktrace.SpanProcessor.
func (PathHider) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if span.SpanKind() != trace.SpanKindServer {
		return
	}
	for _, a := range span.Attributes() {
		if a.Key == pathKey && mayHoldSecret.MatchString(a.Value.AsString()) {
			span.SetAttributes(hiddenPath)
			return
		}
	}
}

// OnEnd implements sdktrace.SpanProcessor.
func (PathHider) OnEnd(sdktrace.ReadOnlySpan) {}

// Shutdown implements sdktrace.SpanProcessor.
func (PathHider) Shutdown(context.Context) error { return nil }

// ForceFlush implements sdktrace.SpanProcessor.
func (PathHider) ForceFlush(context.Context) error { return nil }
