// Package prometheus answers Prometheus's HTTP query API from a table of metrics.
//
// Prometheus's own engine evaluates the queries, and its own OTLP translator gives the names and labels.
// This package supplies the series. For a selector, it finds the metrics whose names fit (families.go), scans their
// rows (selection.go), and translates one row of each series to learn its labels (shape.go).
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// version is that of the engine. Grafana reads it to learn which parameters it may send.
const version = "3.15.1"

// lookbackDelta is how old a sample may be and still count as a series's present value.
const lookbackDelta = 5 * time.Minute

var promQL = parser.NewParser(parser.Options{})

// API has the routes.
func API(limits api.Limits) api.API {
	e := engine{promql.NewEngine(promql.EngineOpts{
		Parser: promQL, MaxSamples: limits.Samples, Timeout: limits.Time, LookbackDelta: lookbackDelta,
		EnableAtModifier: true, EnableNegativeOffset: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return time.Minute.Milliseconds() },
	})}
	const v1 = "/prometheus/api/v1/"
	routes := map[string]api.Handler{
		"/prometheus/":             api.Unsupported,
		v1 + "query":               e.instantQuery,
		v1 + "query_range":         e.rangeQuery,
		v1 + "query_exemplars":     getExemplars,
		v1 + "series":              getSeries,
		v1 + "labels":              getLabelNames,
		v1 + "label/{name}/values": getLabelValues,
		v1 + "metadata":            getMetadata,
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

type engine struct{ *promql.Engine }

func (e engine) instantQuery(ctx context.Context, q *api.Query) (any, error) {
	at := time.Now()
	if err := api.Param(q, "time", &at, api.ParseTime, timeForm); err != nil {
		return nil, err
	}
	return evaluate(ctx, q, func(from *source, options promql.QueryOpts, text string) (promql.Query, error) {
		return e.NewInstantQuery(ctx, from, options, text, at)
	})
}

func (e engine) rangeQuery(ctx context.Context, q *api.Query) (any, error) {
	var start, end time.Time
	var step time.Duration
	err := cmp.Or(
		api.Param(q, "start", &start, api.ParseTime, timeForm), api.Param(q, "end", &end, api.ParseTime, timeForm),
		api.Param(q, "step", &step, api.ParseDuration, durationForm))
	if err == nil && (start.IsZero() || end.IsZero()) {
		err = api.Invalid("the parameters start and end are required")
	}
	if err := cmp.Or(err, api.CheckSteps(start, end, step)); err != nil {
		return nil, err
	}
	return evaluate(ctx, q, func(from *source, options promql.QueryOpts, text string) (promql.Query, error) {
		return e.NewRangeQuery(ctx, from, options, text, start, end, step)
	})
}

type prepare func(from *source, options promql.QueryOpts, text string) (promql.Query, error)

func evaluate(ctx context.Context, q *api.Query, prepare prepare) (any, error) {
	text, lookback, limit, timeout := q.Form.Get("query"), lookbackDelta, 0, q.Limits.Time
	err := cmp.Or(
		api.CheckExpression(text), q.Count("limit", &limit),
		api.Param(q, "timeout", &timeout, api.ParseDuration, durationForm),
		api.Param(q, "lookback_delta", &lookback, api.ParseDuration, durationForm))
	if err != nil {
		return nil, err
	}
	from := &source{query: q}
	query, err := prepare(from, promql.NewPrometheusQueryOpts(false, lookback), text)
	if err != nil {
		return nil, api.Invalid("invalid parameter \"query\": %v", err)
	}
	defer query.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := query.Exec(ctx)
	switch {
	case ctx.Err() != nil:
		message := fmt.Sprintf("the query takes more than %v, which its parameter timeout allows", timeout)
		return nil, &api.Error{Status: http.StatusUnprocessableEntity, Message: message}
	case from.err != nil:
		return nil, from.err
	case errors.As(result.Err, new(promql.ErrTooManySamples)):
		return nil, q.Limits.TooManySamples()
	case result.Err != nil:
		return nil, &api.Error{Status: http.StatusUnprocessableEntity, Message: result.Err.Error()}
	}
	const mostNotes = 10
	warnings, infos := result.Warnings.AsStrings(text, mostNotes, mostNotes)
	switch value := result.Value.(type) {
	case promql.Matrix:
		result.Value, warnings = truncate(value, limit, warnings)
	case promql.Vector:
		result.Value, warnings = truncate(value, limit, warnings)
	}
	return api.Evaluated(q.Budget, result.Value, warnings, infos)
}

// truncate cuts a list to a limit, unless that is zero, and warns if it does.
func truncate[List ~[]T, T any](items List, limit int, warnings []string) (List, []string) {
	if limit == 0 || len(items) <= limit {
		return items, warnings
	}
	return items[:limit], append(warnings, "results truncated due to limit")
}
