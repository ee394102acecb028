package lakehouseexporter

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/status"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// The collector creates an exporter once for each signal, from the same Config.
// The three share one service, and so one journal.
var running = struct {
	sync.Mutex
	byConfig map[*Config]*shared
}{byConfig: map[*Config]*shared{}}

type shared struct {
	service *service.Service
	page    *status.Server // nil unless configured
	users   int
}

// handle is one signal's hold on the shared service.
type handle struct {
	settings   exporter.Settings
	config     *Config
	signal     request.Signal
	queuedKeys []string // of the client metadata
	shared     *shared  // nil unless started
	stopped    bool
}

func newHandle(settings exporter.Settings, config *Config, signal request.Signal) *handle {
	_, keys := config.queue()
	return &handle{settings: settings, config: config, signal: signal, queuedKeys: keys}
}

func (h *handle) start(ctx context.Context, host component.Host) (err error) {
	running.Lock()
	defer running.Unlock()
	s := running.byConfig[h.config]
	if s == nil {
		h.config.warnOfSlowAnswers(h.settings.Logger)
		if err := h.checkStreams(host); err != nil {
			return err
		}
		s = &shared{}
		s.service, err = service.Start(ctx, &h.config.Lake, h.settings.ID, h.settings.TelemetrySettings)
		if err != nil {
			return err
		}
		if h.config.Status.HasValue() {
			s.page, err = status.Start(ctx, s.service, host, h.settings.TelemetrySettings)
			if err != nil {
				return errors.Join(err, s.service.Stop(ctx))
			}
		}
		running.byConfig[h.config] = s
	}
	if !slices.ContainsFunc(s.service.Tables, func(t ingest.Table) bool { return t.Layout.Takes(h.signal) }) {
		h.settings.Logger.Warn("A pipeline brings a signal that no table takes, so its records will not be stored; "+
			"add a table for it, or take the exporter out of that pipeline", zap.Stringer("signal", h.signal))
	}
	s.service.ReportTo(host)
	s.users++
	h.shared = s
	return nil
}

func (h *handle) shutdown(ctx context.Context) error {
	running.Lock()
	defer running.Unlock()
	s := h.shared
	if s == nil || h.stopped {
		return nil
	}
	h.stopped = true
	s.users--
	if s.users > 0 {
		return nil
	}
	delete(running.byConfig, h.config)
	if s.page != nil {
		s.page.Stop()
	}
	return s.service.Stop(ctx)
}

// accept passes a request on, and chooses the error that makes the OTLP receiver answer rightly:
// it answers 400 only to InvalidArgument, and 503 to Unavailable and to plain errors.
func (h *handle) accept(ctx context.Context, r *request.Request) error {
	if h.shared == nil {
		return errors.New("the exporter has not started")
	}
	if h.senderRetries(ctx) {
		ctx = ingest.FromRetryingSender(ctx)
	}
	err := h.shared.service.Accept(h.outOfQueue(ctx), r)
	switch {
	case errors.Is(err, request.ErrTooDeep), errors.Is(err, journal.ErrTooLarge), errors.Is(err, ingest.ErrSetAside):
		return consumererror.NewPermanent(grpcstatus.Error(codes.InvalidArgument, err.Error()))
	case errors.Is(err, ingest.ErrUndecided) && h.config.Retry.Enabled &&
		!service.Deduplication(&h.config.Lake).Covers(r):
		// The sender may try again, but retry_on_failure must not: it would double the request.
		return consumererror.NewPermanent(grpcstatus.Error(codes.Unavailable, err.Error()))
	}
	return err
}

// senderRetries reports whether a refusal would reach a sender over HTTP or gRPC. It would not from behind a queue or
// the batch processor, or from a receiver that reads or scrapes. Those bound their own concurrency.
func (h *handle) senderRetries(ctx context.Context) bool {
	_, overGRPC := grpc.Method(ctx)
	overHTTP := ctx.Value(http.ServerContextKey) != nil
	return (overGRPC || overHTTP) && !h.config.Queue.HasValue()
}
