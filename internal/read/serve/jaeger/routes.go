// Package jaeger answers Jaeger's HTTP query APIs from a table of spans: the older routes of its own page, and v3.
package jaeger

import (
	"context"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// API has the older routes.
func API() api.API {
	routes := map[string]api.Handler{
		"/jaeger/":             api.Unsupported,
		"/jaeger/api/services": getServices,
		"/jaeger/api/services/{service}/operations": getOperationNames,
		"/jaeger/api/operations":                    getOperations,
		"/jaeger/api/traces":                        getTraces,
		"/jaeger/api/traces/{id}":                   getTrace,
		"/jaeger/api/dependencies":                  getDependencies,
		// Some versions of Grafana drop the path of the data source's URL from a search.
		"/api/traces": getTraces,
	}
	failure := func(status int, message string) any { return answer{Errors: []fault{{status, message}}} }
	return api.API{Name: "jaeger", Signal: request.Traces, Routes: routes, Failure: failure}
}

type answer struct {
	Data   any     `json:"data"`
	Total  int     `json:"total"`
	Limit  int     `json:"limit"`
	Offset int     `json:"offset"`
	Errors []fault `json:"errors"`
}

type fault struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
}

func list[T any](items []T) answer { return answer{Data: append([]T{}, items...), Total: len(items)} }

func getServices(ctx context.Context, q *api.Query) (any, error) {
	names, err := services(ctx, q)
	return list(names), err
}

func getOperationNames(ctx context.Context, q *api.Query) (any, error) {
	found, err := operations(ctx, q, q.PathValue("service"), "")
	var names []string
	for i, o := range found {
		if i == 0 || o.Name != found[i-1].Name {
			names = append(names, o.Name)
		}
	}
	return list(names), err
}

func getOperations(ctx context.Context, q *api.Query) (any, error) {
	found, err := operations(ctx, q, q.Form.Get("service"), q.Form.Get("spanKind"))
	return list(found), err
}

func getTrace(ctx context.Context, q *api.Query) (any, error) {
	period, err := olderNames.period(q)
	if err != nil {
		return nil, err
	}
	traces, err := tracesByID(ctx, q, period, q.PathValue("id"))
	return list(inJaegersModel(traces)), err
}

func getTraces(ctx context.Context, q *api.Query) (any, error) {
	if ids := q.Form["traceID"]; len(ids) > 0 {
		traces, err := tracesByID(ctx, q, table.Period{}, ids...)
		return list(inJaegersModel(traces)), err
	}
	s, err := olderNames.search(q)
	if err != nil {
		return nil, err
	}
	for _, pair := range q.Form["tag"] {
		key, value, isPair := strings.Cut(pair, ":")
		if !isPair {
			return nil, api.Invalid("the parameter tag must be KEY:VALUE, not %.100q", pair)
		}
		s.tags[key] = value
	}
	traces, err := s.run(ctx, q)
	return list(inJaegersModel(traces)), err
}

func getDependencies(ctx context.Context, q *api.Query) (any, error) {
	end, lookback := time.Now(), 24*time.Hour
	if err := api.Param(q, "endTs", &end, parseUnix(time.Millisecond), "Unix milliseconds"); err != nil {
		return nil, err
	}
	if err := api.Param(q, "lookback", &lookback, parseCount(time.Millisecond), "milliseconds"); err != nil {
		return nil, err
	}
	links, err := dependencies(ctx, q, table.Period{Since: end.Add(-lookback), Until: end})
	return list(links), err
}
