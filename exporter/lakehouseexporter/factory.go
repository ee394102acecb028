// Package lakehouseexporter is the lakehouse exporter: its settings, its factory,
// and the wiring to the collector.
package lakehouseexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/metadata"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, defaultConfig,
		exporter.WithLogs(createLogs, metadata.LogsStability),
		exporter.WithMetrics(createMetrics, metadata.MetricsStability),
		exporter.WithTraces(createTraces, metadata.TracesStability))
}

func createLogs(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Logs, error) {
	h := newHandle(set, config.(*Config), request.Logs)
	set.Logger = withoutStacks(set.Logger)
	helper, err := exporterhelper.NewLogs(ctx, set, config, func(ctx context.Context, logs plog.Logs) error {
		return h.accept(ctx, &request.Request{Signal: request.Logs, Logs: logs})
	}, h.options()...)
	return logsExporter{helper, h}, err
}

func createMetrics(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Metrics, error) {
	h := newHandle(set, config.(*Config), request.Metrics)
	set.Logger = withoutStacks(set.Logger)
	helper, err := exporterhelper.NewMetrics(ctx, set, config, func(ctx context.Context, points pmetric.Metrics) error {
		return h.accept(ctx, &request.Request{Signal: request.Metrics, Metrics: points})
	}, h.options()...)
	return metricsExporter{helper, h}, err
}

func createTraces(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Traces, error) {
	h := newHandle(set, config.(*Config), request.Traces)
	set.Logger = withoutStacks(set.Logger)
	helper, err := exporterhelper.NewTraces(ctx, set, config, func(ctx context.Context, traces ptrace.Traces) error {
		return h.accept(ctx, &request.Request{Signal: request.Traces, Traces: traces})
	}, h.options()...)
	return tracesExporter{helper, h}, err
}

// withoutStacks is for the helper, which logs each refusal as an error. Those are to be expected in an outage, and
// their stack traces would bury the line that gives its cause.
func withoutStacks(logger *zap.Logger) *zap.Logger {
	return logger.WithOptions(zap.AddStacktrace(zap.DPanicLevel))
}

func (h *handle) options() []exporterhelper.Option {
	options := []exporterhelper.Option{
		exporterhelper.WithStart(h.start), exporterhelper.WithShutdown(h.shutdown),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
		exporterhelper.WithTimeout(h.config.Timeout),
	}
	// Given a retry or a queue that is off, the helper advises turning it on with each error that it logs.
	// That would move a refused request from its sender, where it is safe, into this process's memory.
	if h.config.Retry.Enabled {
		options = append(options, exporterhelper.WithRetry(h.config.Retry))
	}
	if queue, _ := h.config.queue(); queue.HasValue() {
		options = append(options, exporterhelper.WithQueue(queue))
	}
	return options
}
