package serve

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/explorer"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/jaeger"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/loki"
)

// readerRoutes returns, by pattern, all that a reader can ask for. A test asks each of them as two teams.
func (s *Server) readerRoutes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"/metrics":                   unlimitedOnly(s.metrics.page()),
		explorer.Path + "api/reader": http.HandlerFunc(tellReader),
	}
	routes[loki.TailPath] = s.newTailRoute()
	for _, a := range append(explorer.APIs(s.config.Lake), jaeger.API(), jaeger.V3(), s.promQL, s.logQL) {
		for path, handler := range a.Routes {
			routes[path] = s.metrics.count(a.Name, route{s, a, handler})
		}
	}
	for path, get := range s.rules.Routes() {
		routes[path] = s.metrics.count(s.promQL.Name, stateRoute{route{Server: s, api: s.promQL}, get})
	}
	return routes
}

func (s *Server) newHandler() http.Handler {
	s.admitted = http.NewServeMux()
	for pattern, handler := range s.readerRoutes() {
		s.admitted.Handle("GET "+pattern, handler)
		s.admitted.Handle("POST "+pattern, handler)
	}
	all := http.NewServeMux()
	all.Handle("/", s.config.Guard.wrap(s.admit(s.admitted)))
	page := s.config.Guard.wrap(explorer.Page())
	all.Handle("GET /{$}", page)
	all.Handle("GET "+explorer.Path+"{file}", page)
	all.HandleFunc("GET /ready", s.ready) // A probe has no password, and learns nothing of the lake.
	return all
}

// tellReader lets the explorer try a secret, and show who has signed in.
func tellReader(w http.ResponseWriter, r *http.Request) {
	answer, _ := encode(http.StatusOK, map[string]string{"name": readerOf(r).Name}) // A text always encodes.
	answer.send(w)
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	for _, t := range s.tables {
		_, err := t.since(r.Context(), time.Now().Add(-freshFor), access.Anyone)
		// A lake need not have each signal in the otel schema, so a usual table that is unfit fails only its own API.
		if err != nil && (t.isChosen() || !errors.As(err, new(*api.Error))) {
			s.config.Log.Warn("The lake cannot be read", "error", err)
			http.Error(w, "The lake cannot be read; the server's log has the cause.", http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ready")
}
