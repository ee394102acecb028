// Package service checks one exporter's settings, turns them into tables, and runs everything
// that they ask for: the ingest engine, the background jobs, and their metrics and health.
package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/metadata"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// Service is a running exporter.
type Service struct {
	Settings *settings.Lake
	Tables   []ingest.Table
	Engine   *ingest.Engine
	Lake     store.Store

	id        component.ID
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	stores    connect.Cache     // the lake, the archive, its replicas and the watched tables
	observer  *observe.Observer // nil unless configured
	mirrors   *mirrors          // likewise

	cancel context.CancelFunc
	jobs   sync.WaitGroup

	mu       sync.Mutex
	hosts    []component.Host
	lastRuns map[string]JobRun
}

// How long a start waits to find a table misconfigured. A bucket may be down, and
// must not keep the collector from accepting; the check then goes on in the background.
const (
	bucketPatience = 4 * time.Second
	diskPatience   = time.Minute
)

// Start starts a service whose settings have passed Check.
func Start(
	ctx context.Context, config *settings.Lake, id component.ID, telemetry component.TelemetrySettings,
) (*Service, error) {
	metrics, err := metadata.NewTelemetryBuilder(telemetry)
	if err != nil {
		return nil, err
	}
	s := &Service{Settings: config, id: id, logger: telemetry.Logger, telemetry: metrics, lastRuns: map[string]JobRun{}}
	if err := s.startEngine(ctx); err != nil {
		return nil, errors.Join(err, s.stores.Close())
	}
	if err := s.check(ctx); err != nil {
		return nil, errors.Join(err, s.Engine.Abort(), s.stores.Close())
	}
	s.startJobs()
	if err := s.registerMetrics(); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
}

func (s *Service) startEngine(ctx context.Context) (err error) {
	s.Tables, err = BuildTables(s.Settings)
	if err != nil {
		return err
	}
	s.Lake, err = s.stores.Open(ctx, s.Settings.URL)
	if err != nil {
		return fmt.Errorf("url: %w", err)
	}
	kept, err := JournalOptions(s.Settings, s.id)
	if err != nil {
		return err
	}
	s.logStart(kept.Dir)
	options := EngineOptions(s.Settings, s.Tables, s.Lake, kept)
	options.Logger, options.Committed, options.Changed = s.logger, s.recordCommit, s.reportHealth
	options.Dropped = s.recordDrop
	// The engine may report its health before Start returns. That needs a host, and there is none yet.
	s.Engine, err = ingest.Start(ctx, options)
	return err
}

// logStart says where the records go, since a relative path or a variable may have led elsewhere than was meant.
func (s *Service) logStart(journalDir string) {
	journal := zap.String("journal", journalDir)
	if s.Settings.AwaitsCommit() {
		journal = zap.Skip()
	}
	retention := map[string]string{}
	for _, t := range declaredTables(s.Settings) {
		retention[t.Name] = "for ever"
		if kept := s.Settings.RetentionOf(t); kept > 0 {
			retention[t.Name] = kept.String()
		}
	}
	s.logger.Info("Writing to the lake", zap.String("lake", s.Lake.URL("")), journal, zap.Any("retention", retention))
	if size := s.Settings.Commit.Size; size < settings.SmallestSize {
		s.logger.Warn("commit.size is so small that nearly every request gets a commit; a bare number is bytes",
			zap.Int64("bytes", int64(size)))
	}
}

func (s *Service) check(ctx context.Context) error {
	patience := bucketPatience
	if _, onDisk := s.Lake.LocalPath(""); onDisk {
		patience = diskPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.Lake.CheckCreate(ctx); errors.Is(err, store.ErrUnconditional) {
		return err
	}
	return s.Engine.Check(ctx)
}

// DeclaredTables returns the settings of each of Tables.
func (s *Service) DeclaredTables() []settings.Table { return declaredTables(s.Settings) }

// Accept fills in a request's envelope from its context, and takes the request.
func (s *Service) Accept(ctx context.Context, r *request.Request) error {
	r.Envelope = request.NewEnvelope()
	r.Stream, r.Message = streams.Of(ctx), kafkaMessage(ctx)
	for column, source := range s.Settings.Envelope {
		values := client.FromContext(ctx).Metadata.Get(source.Header)
		if source.Header == "" || len(values) == 0 {
			continue
		}
		if r.Headers == nil {
			r.Headers = map[string]string{}
		}
		r.Headers[column] = values[0]
	}
	return s.Engine.Accept(ctx, r)
}

const (
	// stopLimit ends a stop that is still working through a backlog. The journal keeps the rest.
	stopLimit = time.Minute
	// jobStopLimit is the wait for a job that is stuck in a system call.
	jobStopLimit = 5 * time.Second
)

// Stop ends the jobs, commits what waits, and closes the journal and the stores.
func (s *Service) Stop(ctx context.Context) error {
	s.mu.Lock()
	s.hosts = nil
	s.mu.Unlock()
	s.telemetry.Shutdown()
	s.cancel()
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	err := s.Engine.Stop(ctx)
	closed, patience := make(chan error, 1), jobStopLimit
	if s.mirrors != nil {
		patience += mirrorStopLimit
	}
	go func() {
		s.jobs.Wait()
		if s.mirrors != nil {
			s.mirrors.finish(ctx)
		}
		closed <- s.stores.Close()
	}()
	select {
	case closeErr := <-closed:
		return errors.Join(err, closeErr)
	case <-time.After(patience):
		s.logger.Warn("Stopping without waiting for a background job that does not end")
		return err
	}
}
