package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/metric"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// service is one of the shop's, with an SDK of its own.
type service struct {
	name string

	tracer   trace.Tracer
	logger   log.Logger
	duration metric.Float64Histogram
	// export sends all that the service has recorded, with its metrics as of some time.
	export   func(ctx context.Context, at time.Time) error
	shutdown func(context.Context) error
}

// useCollector sets the variables that the status page gives.
func useCollector(ctx context.Context, endpoint, secret string) error {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if ctx.Err() == nil { // Ctrl-C also stops the collector, under the SDK's last requests.
			fmt.Fprintln(os.Stderr, err)
		}
	}))
	return errors.Join(os.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint),
		os.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
		os.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20"+secret))
}

// connect sets the SDK up from the environment alone, as an application would. The service has run since some time.
func (s *service) connect(ctx context.Context, since time.Time) error {
	spans, spansErr := otlptracehttp.New(ctx)
	records, recordsErr := otlploghttp.New(ctx)
	points, pointsErr := otlpmetrichttp.New(ctx)
	if err := errors.Join(spansErr, recordsErr, pointsErr); err != nil {
		return err
	}
	identity := resource.NewSchemaless(attribute.String("service.name", s.name),
		attribute.String("deployment.environment", "demo"))
	traces := sdktrace.NewTracerProvider(sdktrace.WithResource(identity), sdktrace.WithBatcher(spans))
	logs := sdklog.NewLoggerProvider(sdklog.WithResource(identity),
		sdklog.WithProcessor(sdklog.NewBatchProcessor(records)))
	reader := sdkmetric.NewManualReader() // Any other would stamp the points of the past with the present.
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithResource(identity), sdkmetric.WithReader(reader))
	s.tracer, s.logger = traces.Tracer("shop"), logs.Logger("shop")
	s.export = func(ctx context.Context, at time.Time) error {
		var collected metricdata.ResourceMetrics
		err := reader.Collect(ctx, &collected)
		stamp(&collected, since, at)
		return errors.Join(err, traces.ForceFlush(ctx), logs.ForceFlush(ctx), points.Export(ctx, &collected))
	}
	s.shutdown = func(ctx context.Context) error {
		return errors.Join(traces.Shutdown(ctx), logs.Shutdown(ctx), metrics.Shutdown(ctx), points.Shutdown(ctx))
	}
	var err error
	s.duration, err = metrics.Meter("shop").Float64Histogram("shop.request.duration",
		metric.WithUnit("s"), metric.WithDescription("How long a service took over a request."),
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5))
	return err
}

func stamp(collected *metricdata.ResourceMetrics, since, at time.Time) {
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			points := m.Data.(metricdata.Histogram[float64]).DataPoints
			for i := range points {
				points[i].StartTime, points[i].Time, points[i].Exemplars = since, at, nil
			}
		}
	}
}

func (s *service) log(ctx context.Context, at time.Time, severity log.Severity, o order, body string) {
	var record log.Record
	record.SetTimestamp(at)
	record.SetSeverity(severity)
	record.SetSeverityText(severity.String())
	record.SetBody(attribute.StringValue(body))
	record.AddAttributes(o.attributes...)
	s.logger.Emit(ctx, record)
}
