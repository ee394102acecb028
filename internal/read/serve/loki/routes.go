// Package loki answers Loki's HTTP query API from a table of logs.
//
// A log's stream is its resource. Its other attributes, and its own fields, are its structured metadata.
package loki

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// API has the routes.
func API() api.API {
	const v1 = "/loki/api/v1/"
	routes := map[string]api.Handler{
		"/loki/":                   api.Unsupported,
		v1 + "query":               instantQuery,
		v1 + "query_range":         rangeQuery,
		v1 + "labels":              getLabelNames,
		v1 + "label":               getLabelNames,
		v1 + "label/{name}/values": getLabelValues,
		v1 + "series":              getSeries,
		v1 + "index/stats":         getStats,

		v1 + "index/volume":                 getVolume,
		v1 + "index/volume_range":           getVolumeRange,
		v1 + "detected_labels":              getDetectedLabels,
		v1 + "detected_fields":              getDetectedFields,
		v1 + "detected_field/{name}/values": getFieldValues,
		v1 + "patterns":                     getPatterns,
		v1 + "drilldown-limits":             getDrilldownLimits,
	}
	failure := func(_ int, message string) any { return api.Text(message) }
	return api.API{Name: "loki", Signal: request.Logs, Routes: routes, Failure: failure}
}

const (
	timeForm     = "Unix nanoseconds or an RFC 3339 time"
	durationForm = "seconds or a duration such as 30s"
)

// parseTime takes a number for seconds if it has a fraction or at most ten digits, and otherwise for nanoseconds.
func parseTime(text string) (time.Time, error) {
	if nanos, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) > 10 {
		return time.Unix(0, nanos), nil
	}
	return api.ParseTime(text)
}

// These are the periods of requests that give no start, as in Loki's API.
const querySince, listsSince = time.Hour, 6 * time.Hour

// periodOf reads the parameters start, end and since.
func periodOf(q *api.Query, since time.Duration) (table.Period, error) {
	period := table.Period{Until: time.Now()}
	err := cmp.Or(
		api.Param(q, "end", &period.Until, parseTime, timeForm),
		api.Param(q, "since", &since, api.ParseDuration, durationForm))
	period.Since = period.Until.Add(-since)
	err = cmp.Or(err, api.Param(q, "start", &period.Since, parseTime, timeForm))
	if err == nil && period.Until.Before(period.Since) {
		err = api.Invalid("the end must not be before the start")
	}
	return period, err
}

func parse(text string) (logql.Query, error) {
	if err := api.CheckExpression(text); err != nil {
		return logql.Query{}, err
	}
	parsed, err := logql.Parse(text)
	if err != nil {
		return parsed, api.Invalid("%v", err)
	}
	return parsed, nil
}

// parseLogs reads a query for lines. An empty one selects all.
func parseLogs(text string) (*logql.Logs, error) {
	parsed, err := parse(cmp.Or(text, "{}"))
	if err == nil && parsed.Logs == nil {
		err = api.Invalid("only a query for log lines is supported here, not %.100q", text)
	}
	return parsed.Logs, err
}

func parseSelector(text string) (*logql.Logs, error) {
	logs, err := parseLogs(text)
	if err == nil && !logs.IsOnlySelector() {
		err = api.Invalid("only a selector in braces is supported here, not %.100q", text)
	}
	return logs, err
}

// stepOf reads the parameter step.
func stepOf(q *api.Query, period table.Period) (time.Duration, error) {
	const defaultSteps = 250
	step := max((period.Until.Sub(period.Since) / defaultSteps).Truncate(time.Second), time.Second)
	err := api.Param(q, "step", &step, api.ParseDuration, durationForm)
	return step, cmp.Or(err, api.CheckSteps(period.Since, period.Until, step))
}

func instantQuery(ctx context.Context, q *api.Query) (any, error) {
	at := time.Now()
	parsed, err := parse(q.Form.Get("query"))
	if err := cmp.Or(err, api.Param(q, "time", &at, parseTime, timeForm)); err != nil {
		return nil, err
	}
	if parsed.Logs != nil {
		return nil, api.Invalid("a query for log lines is not supported as an instant query; make it a range query")
	}
	return evaluate(ctx, q, parsed.Metric, steps{start: q.Settled(at), every: time.Second, count: 1, isInstant: true})
}

func rangeQuery(ctx context.Context, q *api.Query) (any, error) {
	period, periodErr := periodOf(q, querySince)
	parsed, err := parse(q.Form.Get("query"))
	if err := cmp.Or(err, periodErr); err != nil {
		return nil, err
	}
	if parsed.Logs != nil {
		return getLines(ctx, q, parsed.Logs, period)
	}
	step, err := stepOf(q, period)
	if err != nil {
		return nil, err
	}
	length := q.Settled(period.Until).Sub(period.Since)
	if length < 0 {
		return api.Evaluated(q.Budget, promql.Matrix{}, nil, nil)
	}
	return evaluate(ctx, q, parsed.Metric, steps{start: period.Since, every: step, count: int(length/step) + 1})
}

func getLines(ctx context.Context, q *api.Query, logs *logql.Logs, period table.Period) (any, error) {
	const defaultLimit = 100
	l := lines{query: q, limit: defaultLimit}
	if err := q.Count("limit", &l.limit); err != nil {
		return nil, err
	}
	switch direction := q.Form.Get("direction"); strings.ToLower(direction) {
	case "forward":
		l.isForward = true
	case "backward", "":
	default:
		return nil, api.Invalid("the parameter direction must be forward or backward, not %.100q", direction)
	}
	if interval := q.Form.Get("interval"); interval != "" && interval != "0" {
		return nil, api.Invalid("the parameter interval is not supported")
	}
	found, err := l.find(ctx, logs, period)
	answer := api.Data(streamsOf(q, found))
	answer.Warnings = warningsOf(found)
	return answer, err
}
