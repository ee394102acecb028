// Package status serves the status page and its API. The page is embedded, and
// makes no request to anywhere else.
package status

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/hosts"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/pages"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

//go:embed page
var page embed.FS

// Server is a running status server.
type Server struct {
	service  *service.Service
	config   *settings.Status
	started  time.Time
	rates    rates
	versions *versions

	listers []streams.Lister
	streams []request.Stream
	// streamsID is the extension to which a new stream would be added, or empty if there is none.
	streamsID string
	// extensions are the ids of all that the collector runs.
	extensions []string

	http    *http.Server
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start serves the page of a service whose settings have a status section.
func Start(
	ctx context.Context, of *service.Service, host component.Host, telemetry component.TelemetrySettings,
) (_ *Server, err error) {
	s := &Server{service: of, config: of.Settings.Status.Get(), started: time.Now(), versions: newVersions()}
	s.findStreams(host)
	s.http, err = s.config.Server.ToServer(ctx, host.GetExtensions(), telemetry, s.routes())
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	s.http.Handler = s.guard(s.http.Handler)
	listener, err := s.config.Server.ToListener(ctx)
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	background, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.running.Go(func() { s.rates.sample(background, of.Engine) })
	s.running.Go(func() { s.versions.follow(background, of) })
	s.running.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			telemetry.Logger.Error("The status page has stopped", zap.Error(err))
		}
	})
	telemetry.Logger.Info("The status page is up", zap.Stringer("address", listener.Addr()))
	return s, nil
}

func (s *Server) findStreams(host component.Host) {
	extensions := host.GetExtensions()
	byName := func(a, b component.ID) int { return cmp.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(extensions), byName) {
		s.extensions = append(s.extensions, id.String())
		if lister, ok := extensions[id].(streams.Lister); ok {
			s.listers, s.streams = append(s.listers, lister), append(s.streams, lister.Streams()...)
			s.streamsID = cmp.Or(s.streamsID, id.String())
		}
	}
}

// Stop closes the server.
func (s *Server) Stop() {
	s.cancel()
	_ = s.http.Close()
	s.running.Wait()
}

func (s *Server) routes() http.Handler {
	own, _ := fs.Sub(page, "page")
	files := pages.WithShared(own)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(files))
	mux.Handle("GET /{file}", http.FileServerFS(files))
	mux.HandleFunc("GET /api/tables", s.getTables)
	mux.HandleFunc("GET /api/streams", s.getStreams)
	mux.HandleFunc("GET /api/status", s.getStatus)
	mux.HandleFunc("POST /api/flush", s.flush)
	mux.HandleFunc("POST /api/test/{signal}", s.testPayload)
	mux.HandleFunc("GET /api/drafts", s.getDrafts)
	mux.HandleFunc("POST /api/preview", s.preview)
	mux.HandleFunc("POST /api/new-stream", s.newStream)
	return mux
}

// guard refuses requests from other sites' pages. It checks their origin, and also the
// Host header, since a site can point a name of its own at this address (DNS rebinding).
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pages.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if !s.knownHost(r.Host) {
			http.Error(w, "This server does not go by that name. Add it to status.allowed_hosts if it should.",
				http.StatusForbidden)
			return
		}
		if s.config.Server.Auth.HasValue() {
			header.Set("WWW-Authenticate", `Basic realm="Lakehouse"`) // A browser then asks for a password.
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) knownHost(host string) bool {
	listening, names := s.config.Server.NetAddr.Endpoint, s.config.AllowedHosts
	if !hosts.OnLoopback(listening) {
		public, _ := url.Parse(s.config.PublicURL)
		names = append([]string{public.Hostname()}, names...)
	}
	return hosts.Known(host, listening, names)
}
