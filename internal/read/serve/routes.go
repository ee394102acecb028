package serve

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/jaeger"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/loki"
)

// readerRoutes returns, by pattern, all that a reader can ask for. A test asks each of them as two teams.
func (s *Server) readerRoutes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"/metrics": unlimitedOnly(s.metrics.page()),
		"/{$}":     http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, frontPage) }),
	}
	routes[loki.TailPath] = s.newTailRoute()
	for _, a := range []api.API{jaeger.API(), jaeger.V3(), s.promQL, s.logQL} {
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
	admitted := http.NewServeMux()
	for pattern, handler := range s.readerRoutes() {
		admitted.Handle("GET "+pattern, handler)
		admitted.Handle("POST "+pattern, handler)
	}
	all := http.NewServeMux()
	all.Handle("/", s.config.Guard.wrap(s.admit(admitted)))
	all.HandleFunc("GET /ready", s.ready) // A probe has no password, and learns nothing of the lake.
	return all
}

const frontPage = `This is lakehouse serve. In Grafana, add these data sources:

  Jaeger      with this address and /jaeger
  Prometheus  with this address and /prometheus
  Loki        with this address
`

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
