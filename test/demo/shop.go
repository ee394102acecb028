package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/metric"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// service is one of the shop's, with an SDK of its own.
type service struct {
	name, operation, failure string
	typical                  time.Duration
	calls                    []*service

	tracer   trace.Tracer
	logger   log.Logger
	duration metric.Float64Histogram
	shutdown func(context.Context) error
}

// connect sets the SDK up from the environment alone, as an application would.
func (s *service) connect(ctx context.Context) error {
	spans, spansErr := otlptracehttp.New(ctx)
	records, recordsErr := otlploghttp.New(ctx)
	points, pointsErr := otlpmetrichttp.New(ctx)
	if err := errors.Join(spansErr, recordsErr, pointsErr); err != nil {
		return err
	}
	identity := resource.NewSchemaless(attribute.String("service.name", s.name),
		attribute.String("deployment.environment", "demo"))
	traces := sdktrace.NewTracerProvider(sdktrace.WithResource(identity),
		sdktrace.WithBatcher(spans, sdktrace.WithBatchTimeout(time.Second)))
	logs := sdklog.NewLoggerProvider(sdklog.WithResource(identity),
		sdklog.WithProcessor(sdklog.NewBatchProcessor(records)))
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithResource(identity),
		sdkmetric.WithReader(sdkmetric.NewPeriodicReader(points)))
	s.tracer, s.logger = traces.Tracer("shop"), logs.Logger("shop")
	s.shutdown = func(ctx context.Context) error {
		return errors.Join(traces.Shutdown(ctx), logs.Shutdown(ctx), metrics.Shutdown(ctx))
	}
	var err error
	s.duration, err = metrics.Meter("shop").Float64Histogram("shop.request.duration", metric.WithUnit("s"))
	return err
}

// serve plays one call that begins at start, and returns when it ends.
func (s *service) serve(ctx context.Context, start time.Time, user string) time.Time {
	ctx, span := s.tracer.Start(ctx, s.operation, trace.WithTimestamp(start), trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("user.id", user)))
	end := start.Add(time.Duration(rand.ExpFloat64() * float64(s.typical)))
	for _, callee := range s.calls {
		end = callee.serve(ctx, end, user)
	}
	var record log.Record
	record.SetTimestamp(end)
	record.SetSeverity(log.SeverityInfo)
	record.SetBody(attribute.StringValue(s.operation + " done for " + user))
	if s.failure != "" && rand.IntN(15) == 0 {
		record.SetSeverity(log.SeverityError)
		record.SetBody(attribute.StringValue(s.failure))
		span.SetStatus(codes.Error, s.failure)
	}
	record.SetSeverityText(record.Severity().String())
	s.logger.Emit(ctx, record)
	s.duration.Record(ctx, end.Sub(start).Seconds())
	span.End(trace.WithTimestamp(end))
	return end
}

// runShop plays 300 orders, or, if endless, orders until the context ends.
func runShop(ctx context.Context, endpoint, secret string, endless bool) (err error) {
	// These are the variables that the status page gives.
	err = errors.Join(os.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint),
		os.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
		os.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20"+secret))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if ctx.Err() == nil { // Ctrl-C also stops the collector, under the SDK's last requests.
			fmt.Fprintln(os.Stderr, err)
		}
	}))
	const ms = time.Millisecond
	stock := &service{name: "stock", operation: "reserve items", failure: "item is out of stock", typical: 12 * ms}
	payment := &service{name: "payment", operation: "charge card", failure: "card declined", typical: 80 * ms}
	checkout := &service{name: "checkout", operation: "POST /orders", typical: 5 * ms}
	checkout.calls = []*service{stock, payment}
	for _, s := range []*service{stock, payment, checkout} {
		err = errors.Join(err, s.connect(ctx))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.shutdown(ctx)) }()
	}
	for order := 0; ctx.Err() == nil && (endless || order < 300); order++ {
		checkout.serve(ctx, time.Now(), fmt.Sprint("user-", rand.IntN(40)))
		time.Sleep(5 * ms)
		if endless {
			time.Sleep(rand.N(100 * ms))
		}
	}
	return nil
}
