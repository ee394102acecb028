// Package prometheus answers Prometheus's HTTP query API from a table of metrics.
//
// Prometheus's own engine evaluates the queries, and its own OTLP translator gives the names and labels.
// This package supplies the series. For a selector, it finds the metrics whose names fit (families.go), scans their
// rows (selection.go), and translates one row of each series to learn its labels (shape.go, identity.go).
// Then it parts the senders that share a series (senders.go), and makes samples of deltas (deltas.go).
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
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// version is that of the engine. Grafana reads it to learn which parameters it may send.
const version = "3.15.1"

// lookbackDelta is how old a sample may be and still count as a series's present value.
const lookbackDelta = 5 * time.Minute

var promQL = parser.NewParser(parser.Options{})

// API has the routes. It takes the attributes of resources that are labels, besides the usual ones.
func API(limits records.Limits, resourceLabels []string) api.API {
	t := newTranslator(resourceLabels)
	e := engine{t, promql.NewEngine(promql.EngineOpts{
		Parser: promQL, MaxSamples: limits.Samples, Timeout: limits.Time, LookbackDelta: lookbackDelta,
		EnableAtModifier: true, EnableNegativeOffset: true, UseStartTimestamps: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return usualSubqueryStep.Milliseconds() },
	})}
	const v1 = "/prometheus/api/v1/"
	routes := map[string]api.Handler{
		"/prometheus/":             api.Unsupported,
		v1 + "query":               e.instantQuery,
		v1 + "query_range":         e.rangeQuery,
		v1 + "query_exemplars":     t.getExemplars,
		v1 + "series":              t.getSeries,
		v1 + "labels":              t.getLabelNames,
		v1 + "label/{name}/values": t.getLabelValues,
		v1 + "metadata":            t.getMetadata,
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

type engine struct {
	translator
	*promql.Engine
}

func (e engine) instantQuery(ctx context.Context, q *api.Query) (any, error) {
	at := time.Now()
	if err := api.Param(q, "time", &at, api.ParseTime, timeForm); err != nil {
		return nil, err
	}
	return e.evaluate(ctx, q, func(from *source, options promql.QueryOpts, text string) (promql.Query, error) {
		return e.NewInstantQuery(ctx, from, options, text, q.Settled(at))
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
	return e.evaluate(ctx, q, func(from *source, options promql.QueryOpts, text string) (promql.Query, error) {
		return e.NewRangeQuery(ctx, from, options, text, start, q.Settled(end), step)
	})
}

type prepare func(from *source, options promql.QueryOpts, text string) (promql.Query, error)

func (e engine) evaluate(ctx context.Context, q *api.Query, prepare prepare) (any, error) {
	text, lookback, limit, timeout := q.Form.Get("query"), lookbackDelta, 0, q.Limits.Time
	err := cmp.Or(
		api.CheckExpression(text), q.Count("limit", &limit),
		api.Param(q, "timeout", &timeout, api.ParseDuration, durationForm),
		api.Param(q, "lookback_delta", &lookback, api.ParseDuration, durationForm))
	if err != nil {
		return nil, err
	}
	from := &source{translator: e.translator, query: q}
	query, err := prepare(from, promql.NewPrometheusQueryOpts(false, lookback), text)
	if err != nil {
		return nil, api.Invalid("invalid parameter \"query\": %v", err)
	}
	defer query.Close()
	statement := query.Statement().(*parser.EvalStmt)
	if statement.End.Before(statement.Start) { // The lake has yet to fill even the first step.
		return api.Evaluated(q.Budget, promql.Matrix{}, nil, nil)
	}
	if from.growth, err = checkCost(statement, q.Limits); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, outgrew := execute(ctx, query, q.Limits)
	switch {
	case outgrew:
		return nil, q.Limits.TooMuchMemory()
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
