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

// recordDrop adds to a synchronous counter, which the collector still exports once this exporter has stopped.
func (s *Service) recordDrop(table string, records int64) {
	s.telemetry.LakehouseDroppedRecords.Add(context.Background(), records, s.labels("table", table))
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
	for _, t := range s.Tables {
		s.recordDrop(t.Name, 0) // An alert sees the first drop only if the series has begun before it.
	}
	return errors.Join(
		s.registerBacklogMetrics(), s.registerRequestMetrics(), s.registerTableMetrics(), s.registerJobMetrics(),
	)
}

// registerBacklogMetrics measures where requests wait for their commit. To the user, ack: commit has no journal.
func (s *Service) registerBacklogMetrics() error {
	type status = ingest.Status
	m, of := s.telemetry, s.ofEngine
	size := of(func(e status) int64 { return e.JournalBytes })
	limit := of(func(e status) int64 { return e.JournalLimit })
	if s.Settings.AwaitsCommit() {
		return errors.Join(
			m.RegisterLakehouseInMemorySizeCallback(size),
			m.RegisterLakehouseInMemoryLimitCallback(limit),
		)
	}
	return errors.Join(
		m.RegisterLakehouseJournalSizeCallback(size),
		m.RegisterLakehouseJournalLimitCallback(limit),
		m.RegisterLakehouseJournalDamagedSegmentsCallback(of(func(e status) int64 { return e.Damaged })),
	)
}

func (s *Service) registerRequestMetrics() error {
	type status = ingest.Status
	m, of := s.telemetry, s.ofEngine
	return errors.Join(
		m.RegisterLakehouseDuplicateRecordsCallback(of(func(e status) int64 { return e.Duplicates })),
		m.RegisterLakehouseUntakenRecordsCallback(func(_ context.Context, o metric.Int64Observer) error {
			for why, count := range s.Engine.Status().Untaken {
				o.Observe(count, s.labels("signal", why.Signal.String(), "setting", why.Setting))
			}
			return nil
		}),
	)
}

func (s *Service) registerTableMetrics() error {
	type status = ingest.TableStatus
	m, of := s.telemetry, s.ofTables
	return errors.Join(
		m.RegisterLakehouseRefusedRecordsCallback(of(func(t status) int64 { return t.Refused })),
		m.RegisterLakehouseSetAsideRecordsCallback(of(func(t status) int64 { return t.SetAside.Records })),
		m.RegisterLakehouseWaitingRecordsCallback(of(func(t status) int64 { return t.Waiting.Records })),
		m.RegisterLakehouseOldestWaitingAgeCallback(of(func(t status) int64 { return secondsSince(t.Oldest) })),
		m.RegisterLakehouseCommittedRecordsCallback(of(func(t status) int64 { return t.Committed.Records })),
		m.RegisterLakehouseCommittedBytesCallback(of(func(t status) int64 { return t.Committed.Bytes })),
		m.RegisterLakehouseCommitConflictsCallback(of(func(t status) int64 { return t.Conflicts })),
		m.RegisterLakehouseDeduplicationWindowCallback(func(_ context.Context, o metric.Int64Observer) error {
			for _, t := range s.Engine.Status().Tables {
				if t.Window > 0 {
					o.Observe(int64(t.Window.Seconds()), s.labels("table", t.Name))
				}
			}
			return nil
		}),
		m.RegisterLakehouseCommitErrorsCallback(of(func(t status) int64 { return t.Errors })),
		m.RegisterLakehouseConversionProblemsCallback(func(_ context.Context, o metric.Int64Observer) error {
			for _, t := range s.Engine.Status().Tables {
				for kind, count := range t.Problems {
					o.Observe(count, s.labels("table", t.Name, "problem", kind))
				}
			}
			return nil
		}),
	)
}

func (s *Service) registerJobMetrics() error {
	type health = observe.Health
	m, of := s.telemetry, s.ofWatched
	return errors.Join(
		m.RegisterLakehouseJobFailuresCallback(func(_ context.Context, o metric.Int64Observer) error {
			for _, run := range s.Jobs() {
				o.Observe(run.Failures, s.labels("task", run.Name))
			}
			return nil
		}),
		m.RegisterLakehouseIcebergLagCallback(func(_ context.Context, o metric.Int64Observer) error {
			if s.mirrors == nil {
				return nil
			}
			for table, seconds := range s.mirrors.lags() {
				o.Observe(seconds, s.labels("table", table))
			}
			return nil
		}),
		m.RegisterLakehouseObservedVersionCallback(of(func(h health) int64 { return h.Version })),
		m.RegisterLakehouseObservedFilesCallback(of(func(h health) int64 { return h.Files })),
		m.RegisterLakehouseObservedSizeCallback(of(func(h health) int64 { return h.Bytes })),
		m.RegisterLakehouseObservedCommitAgeCallback(of(func(h health) int64 { return secondsSince(h.LastCommit) })),
		m.RegisterLakehouseObservedSmallFileShareCallback(func(_ context.Context, o metric.Float64Observer) error {
			for _, h := range s.watched() {
				o.Observe(float64(h.SmallFiles)/float64(max(h.Files, 1)), s.labels("path", h.Path))
			}
			return nil
		}),
	)
}
