package service

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
)

func (s *Service) labels(pairs ...string) metric.MeasurementOption {
	labels := []attribute.KeyValue{attribute.String("exporter", s.id.String())}
	for i := 0; i < len(pairs); i += 2 {
		labels = append(labels, attribute.String(pairs[i], pairs[i+1]))
	}
	return metric.WithAttributes(labels...)
}

func (s *Service) recordCommit(table string, took time.Duration) {
	s.telemetry.LakehouseCommitDuration.Record(context.Background(), took.Seconds(), s.labels("table", table))
}

func secondsSince(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return int64(time.Since(t).Seconds())
}

func (s *Service) ofEngine(value func(ingest.Status) int64) metric.Int64Callback {
	return func(_ context.Context, o metric.Int64Observer) error {
		o.Observe(value(s.Engine.Status()), s.labels())
		return nil
	}
}

func (s *Service) ofTables(value func(ingest.TableStatus) int64) metric.Int64Callback {
	return func(_ context.Context, o metric.Int64Observer) error {
		for _, t := range s.Engine.Status().Tables {
			o.Observe(value(t), s.labels("table", t.Name))
		}
		return nil
	}
}

func (s *Service) watched() []observe.Health {
	if s.observer == nil {
		return nil
	}
	return s.observer.Health()
}

func (s *Service) ofWatched(value func(observe.Health) int64) metric.Int64Callback {
	return func(_ context.Context, o metric.Int64Observer) error {
		for _, h := range s.watched() {
			o.Observe(value(h), s.labels("path", h.Path))
		}
		return nil
	}
}

func (s *Service) registerMetrics() error {
	t := s.telemetry
	return errors.Join(
		t.RegisterLakehouseJournalSizeCallback(s.ofEngine(func(e ingest.Status) int64 { return e.JournalBytes })),
		t.RegisterLakehouseJournalLimitCallback(s.ofEngine(func(e ingest.Status) int64 { return e.JournalLimit })),
		t.RegisterLakehouseJournalDamagedSegmentsCallback(s.ofEngine(func(e ingest.Status) int64 { return e.Damaged })),
		t.RegisterLakehouseDuplicateRecordsCallback(s.ofEngine(func(e ingest.Status) int64 { return e.Duplicates })),
		t.RegisterLakehouseRefusedRecordsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Refused })),
		t.RegisterLakehouseSetAsideRecordsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.SetAside.Records })),
		t.RegisterLakehouseWaitingRecordsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Waiting.Records })),
		t.RegisterLakehouseOldestWaitingAgeCallback(s.ofTables(func(t ingest.TableStatus) int64 { return secondsSince(t.Oldest) })),
		t.RegisterLakehouseCommittedRecordsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Imported.Records })),
		t.RegisterLakehouseCommittedBytesCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Imported.Bytes })),
		t.RegisterLakehouseCommitConflictsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Conflicts })),
		t.RegisterLakehouseCommitErrorsCallback(s.ofTables(func(t ingest.TableStatus) int64 { return t.Errors })),
		t.RegisterLakehouseConversionProblemsCallback(func(_ context.Context, o metric.Int64Observer) error {
			for _, table := range s.Engine.Status().Tables {
				for kind, count := range table.Problems {
					o.Observe(count, s.labels("table", table.Name, "problem", kind))
				}
			}
			return nil
		}),
		t.RegisterLakehouseJobFailuresCallback(func(_ context.Context, o metric.Int64Observer) error {
			for _, run := range s.Jobs() {
				o.Observe(run.Failures, s.labels("task", run.Name))
			}
			return nil
		}),
		t.RegisterLakehouseObservedVersionCallback(s.ofWatched(func(h observe.Health) int64 { return h.Version })),
		t.RegisterLakehouseObservedFilesCallback(s.ofWatched(func(h observe.Health) int64 { return h.Files })),
		t.RegisterLakehouseObservedSizeCallback(s.ofWatched(func(h observe.Health) int64 { return h.Bytes })),
		t.RegisterLakehouseObservedCommitAgeCallback(s.ofWatched(func(h observe.Health) int64 { return secondsSince(h.LastCommit) })),
		t.RegisterLakehouseObservedSmallFileShareCallback(func(_ context.Context, o metric.Float64Observer) error {
			for _, h := range s.watched() {
				o.Observe(float64(h.SmallFiles)/float64(max(h.Files, 1)), s.labels("path", h.Path))
			}
			return nil
		}),
	)
}
