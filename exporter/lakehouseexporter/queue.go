package lakehouseexporter

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// The sending_queue keeps only a request's client metadata, and of a batch only the keys that part the batches.
// This file makes those hold the request's envelope: its stream, and the headers that the settings name.

// queue returns the settings of the queue, whose batches never mix two envelopes, and the keys that it must keep.
func (c *Config) queue() (_ configoptional.Optional[exporterhelper.QueueBatchConfig], keys []string) {
	keys = []string{streams.QueueKey}
	for _, source := range c.Envelope {
		if source.Header != "" {
			keys = append(keys, source.Header)
		}
	}
	queue := c.Queue // a copy
	if queue.HasValue() && queue.Get().Batch.HasValue() {
		partition := &queue.Get().Batch.Get().Partition
		keys = slices.Concat(keys, partition.MetadataKeys)
		partition.MetadataKeys = keys
	}
	return queue, keys
}

func (h *handle) intoQueue(ctx context.Context) context.Context {
	if !h.config.Queue.HasValue() {
		return ctx
	}
	return streams.IntoQueue(ctx, h.queuedKeys)
}

func (h *handle) outOfQueue(ctx context.Context) context.Context {
	if !h.config.Queue.HasValue() {
		return ctx
	}
	return streams.OutOfQueue(ctx)
}

type (
	logsExporter struct {
		exporter.Logs
		handle *handle
	}
	metricsExporter struct {
		exporter.Metrics
		handle *handle
	}
	tracesExporter struct {
		exporter.Traces
		handle *handle
	}
)

func (e logsExporter) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return e.Logs.ConsumeLogs(e.handle.intoQueue(ctx), logs)
}

func (e metricsExporter) ConsumeMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	return e.Metrics.ConsumeMetrics(e.handle.intoQueue(ctx), metrics)
}

func (e tracesExporter) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return e.Traces.ConsumeTraces(e.handle.intoQueue(ctx), traces)
}
