package jaeger

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// V3 has the routes that answer in OTLP.
func V3() api.API {
	routes := map[string]api.Handler{
		"/jaeger/api/v3/":                api.Unsupported,
		"/jaeger/api/v3/services":        getServicesV3,
		"/jaeger/api/v3/operations":      getOperationsV3,
		"/jaeger/api/v3/traces":          getTracesV3,
		"/jaeger/api/v3/trace-summaries": getTraceSummaries,
		"/jaeger/api/v3/traces/{id}":     getTraceV3,
	}
	for path, handler := range routes {
		routes[path] = inCamelCase(handler)
	}
	failure := func(status int, message string) any {
		return map[string]any{"error": map[string]any{"httpCode": status, "message": message}}
	}
	return api.API{Name: "jaeger", Signal: request.Traces, Routes: routes, Failure: failure}
}

const rfc3339 = "an RFC 3339 time"

var (
	v3Names = parameters{
		service: "query.serviceName", operation: "query.operationName", tags: "query.attributes",
		minDuration: "query.durationMin", maxDuration: "query.durationMax",
		start: "query.startTimeMin", end: "query.startTimeMax",
		limits: []string{"query.numTraces", "query.searchDepth"}, parseTime: api.ParseRFC3339, timeForm: rfc3339,
	}
	v3TraceNames = parameters{start: "startTime", end: "endTime", parseTime: api.ParseRFC3339, timeForm: rfc3339}
)

var snakeJoint = regexp.MustCompile(`_[a-z]`)

func capitalised(joint string) string { return strings.ToUpper(joint[1:]) }

// inCamelCase lets a handler know each parameter by one name. Jaeger takes both, and prefers that in camel case.
func inCamelCase(handler api.Handler) api.Handler {
	return func(ctx context.Context, q *api.Query) (any, error) {
		form := maps.Clone(q.Form)
		for name, values := range q.Form {
			if camel := snakeJoint.ReplaceAllStringFunc(name, capitalised); form.Get(camel) == "" {
				form[camel] = values
			}
		}
		q.Request = q.WithContext(q.Context()) // This copies it, and so leaves the next try its own form.
		q.Form = form
		return handler(ctx, q)
	}
}

// v3Search refuses a condition that it does not know, since the answer would have traces that do not meet it.
func v3Search(q *api.Query) (traceSearch, error) {
	p := v3Names
	known := append([]string{p.service, p.operation, p.tags, p.minDuration, p.maxDuration, p.start, p.end,
		"query.rawTraces"}, p.limits...)
	for _, name := range slices.Sorted(maps.Keys(q.Form)) {
		isCondition := strings.HasPrefix(name, "query.") && !snakeJoint.MatchString(name) && q.Form.Get(name) != ""
		if isCondition && !slices.Contains(known, name) {
			return traceSearch{}, api.Invalid("the parameter %.100q is not supported", name)
		}
	}
	return p.search(q)
}

func getServicesV3(ctx context.Context, q *api.Query) (any, error) {
	names, err := services(ctx, q)
	return map[string]any{"services": list(names).Data}, err
}

func getOperationsV3(ctx context.Context, q *api.Query) (any, error) {
	service, kind := q.Form.Get("service"), q.Form.Get("spanKind")
	found, err := operations(ctx, q, service, kind)
	// Grafana may escape the name twice.
	if unescaped, _ := url.QueryUnescape(service); len(found) == 0 && unescaped != service && unescaped != "" {
		found, err = operations(ctx, q, unescaped, kind)
	}
	return map[string]any{"operations": list(found).Data}, err
}

func getTraceV3(ctx context.Context, q *api.Query) (any, error) {
	period, err := v3TraceNames.period(q)
	if err != nil {
		return nil, err
	}
	traces, err := tracesByID(ctx, q, period, q.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return inOTLP(traces)
}

func getTracesV3(ctx context.Context, q *api.Query) (any, error) {
	s, err := v3Search(q)
	if err != nil {
		return nil, err
	}
	traces, err := s.run(ctx, q)
	if err != nil {
		return nil, err
	}
	if len(traces) == 0 {
		return nil, api.NotFound("No traces found") // Jaeger answers so, and Grafana looks for these words.
	}
	return inOTLP(traces)
}

// warningsKey is the attribute in which Jaeger's OTLP has a span's warnings.
const warningsKey = "@jaeger@warnings"

func inOTLP(traces []foundTrace) (api.JSON, error) {
	all := ptrace.NewTraces()
	for _, trace := range traces {
		if len(trace.warnings) > 0 {
			first := trace.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
			list := first.Attributes().PutEmptySlice(warningsKey)
			for _, warning := range trace.warnings {
				list.AppendEmpty().SetStr(warning)
			}
		}
		trace.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	encoded, err := new(ptrace.JSONMarshaler).MarshalTraces(all)
	return append(append(api.JSON(`{"result":`), encoded...), '}'), err
}
