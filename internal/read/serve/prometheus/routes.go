// Package prometheus answers Prometheus's HTTP query API from a table of metrics.
//
// Prometheus's own engine evaluates the queries, on the series that package stored finds in the table. This package
// reads the parameters, keeps an evaluation within the limits (cost.go, heap.go, steps.go),
// and reuses answers (refresh.go).
package prometheus

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// version is that of the engine. Grafana reads it to learn which parameters it may send.
const version = "3.15.1"

var promQL = parser.NewParser(parser.Options{})

// API has the routes. It takes the attributes of resources that are labels, besides the usual ones.
func API(limits records.Limits, resourceLabels []string) api.API {
	e := engine{stored.NewCatalog(resourceLabels), promql.NewEngine(promql.EngineOpts{
		Parser: promQL, MaxSamples: limits.Samples, Timeout: limits.Time, LookbackDelta: samples.Lookback,
		EnableAtModifier: true, EnableNegativeOffset: true, UseStartTimestamps: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return usualSubqueryStep.Milliseconds() },
	})}
	const v1 = "/prometheus/api/v1/"
	routes := map[string]api.Handler{
		"/prometheus/":             api.Unsupported,
		v1 + "query":               e.instantQuery,
		v1 + "query_range":         e.rangeQuery,
		v1 + "query_exemplars":     e.getExemplars,
		v1 + "series":              e.getSeries,
		v1 + "labels":              e.getLabelNames,
		v1 + "label/{name}/values": e.getLabelValues,
		v1 + "metadata":            e.getMetadata,
		v1 + "status/buildinfo":    getBuildInfo,
	}
	return api.API{Name: "prometheus", Signal: request.Metrics, Routes: routes, Failure: failure}
}

var errorTypes = map[int]string{
	http.StatusBadRequest: "bad_data", http.StatusNotFound: "not_found",
	http.StatusUnprocessableEntity: "execution", http.StatusServiceUnavailable: "unavailable",
}

func failure(status int, message string) any {
	return map[string]string{"status": "error", "errorType": cmp.Or(errorTypes[status], "internal"), "error": message}
}

func getBuildInfo(context.Context, *api.Query) (any, error) {
	return api.Data(map[string]string{"version": version, "application": "Lakehouse"}), nil
}

const (
	timeForm     = "Unix seconds or an RFC 3339 time"
	durationForm = "seconds or a duration such as 30s"
)

// truncate cuts a list to a limit, unless that is zero, and warns if it does.
func truncate[List ~[]T, T any](items List, limit int, warnings []string) (List, []string) {
	if limit == 0 || len(items) <= limit {
		return items, warnings
	}
	return items[:limit], append(warnings, "results truncated due to limit")
}

// mostNotes is how many warnings an answer has, and how many infos.
const mostNotes = 10

// withNotes adds those that are new, while there is room.
func withNotes(notes []string, more ...string) []string {
	for _, note := range more {
		if len(notes) < mostNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
