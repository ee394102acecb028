// Package service runs everything that one exporter's settings ask for: the
// ingest engine, the background jobs, and their metrics and health.
package service

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/metadata"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// Service is a running exporter.
type Service struct {
	Settings *settings.Lake
	Tables   []settings.BuiltTable
	Engine   *ingest.Engine
	Lake     store.Store

	id        component.ID
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	observer  *observe.Observer // nil unless configured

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

// JournalOptions returns where the exporter of an id keeps its journal.
func JournalOptions(config *settings.Lake, id component.ID) (journal.Options, error) {
	if config.AwaitsCommit() {
		return ingest.InMemory(), nil
	}
	options := journal.Options{FS: vfs.OS, MaxSize: int64(config.Journal.MaxSize)}
	if config.Journal.Directory != "" {
		location, err := store.Parse(config.Journal.Directory)
		options.Dir = location.Dir
		return options, err
	}
	location, err := store.Parse(config.URL)
	options.Dir = filepath.Join(location.Dir, "_journal", url.PathEscape(id.String()))
	return options, err
}

// EngineOptions joins the settings' tables to a lake and a journal.
func EngineOptions(config *settings.Lake, tables []settings.BuiltTable, root store.Store, kept journal.Options) ingest.Options {
	options := ingest.Options{
		Commit:  ingest.Conditions{Interval: config.CommitInterval(), Bytes: int64(config.Commit.Size), Records: config.Commit.Records},
		Journal: kept, AwaitCommit: config.AwaitsCommit(), Deduplicate: config.Deduplicate,
		SetAside: store.Sub(root, lake.StateFolder+"set-aside"),
	}
	bookmarks := store.Local(kept.FS, filepath.Join(kept.Dir, "bookmarks"))
	for _, t := range tables {
		t.Sink = config.NewSink(root, bookmarks, t)
		if archived, ok := t.Sink.(*lake.HiveSink); ok {
			archived.Announce = !options.AwaitCommit // A journal in memory has no copies.
		}
		options.Tables = append(options.Tables, t.Table)
	}
	return options
}

// Start starts a service whose settings have passed their Check.
func Start(ctx context.Context, config *settings.Lake, id component.ID, telemetry component.TelemetrySettings) (_ *Service, err error) {
	s := &Service{Settings: config, id: id, logger: telemetry.Logger, lastRuns: map[string]JobRun{}}
	if s.Tables, err = config.BuildTables(); err != nil {
		return nil, err
	}
	if s.Lake, err = store.Open(ctx, config.URL); err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	if s.telemetry, err = metadata.NewTelemetryBuilder(telemetry); err != nil {
		return nil, err
	}
	kept, err := JournalOptions(config, id)
	if err != nil {
		return nil, err
	}
	options := EngineOptions(config, s.Tables, s.Lake, kept)
	options.Logger, options.Committed, options.Changed = s.logger, s.recordCommit, s.reportHealth
	engine, err := ingest.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.Engine = engine
	s.mu.Unlock()
	if err := s.check(ctx); err != nil {
		return nil, errors.Join(err, engine.Abort())
	}
	s.startJobs()
	if err := s.registerMetrics(); err != nil {
		return nil, errors.Join(err, s.Stop(ctx))
	}
	return s, nil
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

// Accept fills in a request's envelope from its context, and takes the request.
func (s *Service) Accept(ctx context.Context, r *request.Request) error {
	r.Envelope = request.NewEnvelope()
	r.Stream = streams.Of(ctx)
	for column, source := range s.Settings.Envelope {
		if values := client.FromContext(ctx).Metadata.Get(source.Header); source.Header != "" && len(values) > 0 {
			if r.Headers == nil {
				r.Headers = map[string]string{}
			}
			r.Headers[column] = values[0]
		}
	}
	return s.Engine.Accept(ctx, r)
}

const (
	// stopLimit ends a stop that is still working through a backlog. The journal keeps the rest.
	stopLimit = time.Minute
	// jobStopLimit is the wait for a job that is stuck in a system call.
	jobStopLimit = 5 * time.Second
)

// Stop ends the jobs, commits what waits, and closes the journal.
func (s *Service) Stop(ctx context.Context) error {
	s.mu.Lock()
	s.hosts = nil
	s.mu.Unlock()
	s.telemetry.Shutdown()
	s.cancel()
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	err := s.Engine.Stop(ctx)
	ended := make(chan struct{})
	go func() {
		s.jobs.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(jobStopLimit):
		s.logger.Warn("Stopping without waiting for a background job that does not end")
	}
	return err
}

// ReportTo sends the service's health to a host from now on.
func (s *Service) ReportTo(host component.Host) {
	s.mu.Lock()
	s.hosts = append(s.hosts, host)
	s.mu.Unlock()
	s.reportHealth()
}

func (s *Service) reportHealth() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.hosts) == 0 {
		return
	}
	state := s.Engine.Status()
	var faults []error
	if state.Refusing {
		faults = append(faults, errors.New("the journal is refusing requests"))
	}
	for _, t := range state.Tables {
		if t.Err != nil {
			faults = append(faults, fmt.Errorf("table %s: %w", t.Name, t.Err))
		}
	}
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if err := errors.Join(faults...); errors.Is(err, ingest.ErrTwin) {
		event = componentstatus.NewFatalErrorEvent(err)
		// The collector takes one fatal error, and blocks whoever reports another.
		defer func() { s.hosts = nil }()
		s.hosts = s.hosts[:1]
	} else if err != nil {
		event = componentstatus.NewRecoverableErrorEvent(err)
	}
	for _, host := range s.hosts {
		componentstatus.ReportStatus(host, event)
	}
}
