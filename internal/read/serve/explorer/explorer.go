// Package explorer is the page of `lakehouse serve`,
// and the routes from which that and the MCP server get their answers.
//
// Each route takes a period and the text of a search box (terms.go), and hands them to package search or analysis.
// An answer also says how to get the same from the command line (recipes.go) or in SQL (recipes_sql.go).
// Times in an answer are Unix milliseconds and durations are milliseconds, both with a fraction.
package explorer

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/pages"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Path is that under which the page's files and the routes lie. The page itself is also at the root.
const Path = "/explorer/"

//go:embed page
var page embed.FS

// Page serves the page's files. They hold nothing of the lake, so a reader need not have signed in.
func Page() http.Handler {
	own, _ := fs.Sub(page, "page") // The name is valid.
	files := http.FileServerFS(pages.WithShared(own))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pages.Policy)
		if r.URL.Path == "/" {
			files.ServeHTTP(w, r)
		} else {
			http.StripPrefix(Path, files).ServeHTTP(w, r)
		}
	})
}

// APIs returns the routes for logs and those for spans. It takes the lake as a command would name it.
func APIs(lake string) []api.API {
	const root = Path + "api/"
	e, failure := explorer{lake}, func(_ int, message string) any { return api.Text(message) }
	logs := map[string]api.Handler{
		root + "logs":          e.onLogs(getLogs),
		root + "logs/volume":   e.onLogs(getVolume),
		root + "logs/fields":   e.onLogs(getFields),
		root + "logs/patterns": e.onLogs(getPatterns),
		root + "logs/context":  getContext,
	}
	spans := map[string]api.Handler{
		root + "services":                 e.onSpans(getServices),
		root + "services/calls":           e.onSpans(getCalls),
		root + "traces":                   e.onSpans(getTraces),
		root + "traces/durations":         e.onSpans(getDurations),
		root + "traces/compare":           e.onSpans(getComparison),
		root + "trace/{id}":               e.getTrace,
		root + "trace/{id}/span/{spanID}": getSpan,
	}
	return []api.API{
		{Name: "explorer", Signal: request.Logs, Routes: logs, Failure: failure},
		{Name: "explorer", Signal: request.Traces, Routes: spans, Failure: failure},
	}
}

type explorer struct{ lake string }
