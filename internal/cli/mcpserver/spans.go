package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/explorer"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const spanTerms = ` Its search has terms that one span must all meet: service:NAME, name:"SPAN NAME", status:error,
duration>500ms, duration<2s, and KEY=VALUE for an attribute, also with !=, <, <=, > or >=.`

type spanSearch struct {
	Search string `json:"search,omitempty" jsonschema:"such as: service:payment status:error"`
	period
	Limit int `json:"limit,omitempty" jsonschema:"the most rows; 20 by default"`
}

func (s spanSearch) limit() int { return cmp.Or(s.Limit, usualLimit) }

func (l *lake) addSpanTools(to *mcp.Server) {
	const narrow = "Add a service or a span's name to the search, or choose a shorter period."
	addTool(to, "services", "Give the rate, errors and latency of each service over time, the most errors first. "+
		"A service's row counts the requests that it took: its server and consumer spans, and the roots of traces. "+
		"It takes the search of traces.", narrow, l.services)
	addTool(to, "calls", "List which service calls which service, database or queue, and how often that fails.",
		"These are the busiest. Ask services about the others.", l.calls)
	addTool(to, "traces", "Find the newest traces."+spanTerms, narrow, l.traces)
	addTool(to, "compare", "Rank the values of attributes that set the failed spans apart from the others. "+
		"It takes the search of traces. If that has a duration, it selects the spans of that duration instead, "+
		"or with status:error those of them that failed.",
		"These are the most telling.", l.compare)
	addTool(to, "trace", "List the spans of a trace, each after its parent. The tool logs finds its logs, by trace:ID.",
		"Set only_failed, or ask query for the spans where otel_trace_id is this one.", l.trace)
	addTool(to, "span", "Give the attributes and events of a span, with any exception's stack.",
		"Ask query for a part of its otel_events.", l.span)
}

type traffic struct {
	Spans, Errors            int64
	PerSecond, P50, P95, P99 float64
}

type rates struct {
	Name           string
	Total          traffic
	BySteps        []traffic
	Operations     []rates
	OperationCount int
}

type serviceSearch struct {
	spanSearch
	Operations bool `json:"operations,omitempty" jsonschema:"give a row for each name of span"`
}

func (l *lake) services(ctx context.Context, given serviceSearch, a *answer) error {
	var got struct {
		Services []rates
		Total    int
		Steps    steps
		Until    millis
	}
	err := l.explore(ctx, a, "services", given.Search, given.period, &got,
		"limit", given.limit(), "operations", given.Operations)
	got.Steps.describe(a)
	a.remark("The figures stop at %v, so the last step may be short.", got.Until)
	a.HasMore = got.Total > len(got.Services)
	for i := 0; i < len(got.Services) && err == nil; i++ {
		service := got.Services[i]
		const figures = "per_second spans errors p50 p95 p99 spans_by_step errors_by_step p95_by_step"
		if !given.Operations {
			err = a.add(strings.Fields("service "+figures), service.values()...)
			continue
		}
		a.HasMore = a.HasMore || service.OperationCount > len(service.Operations)
		err = addEach(a, service.Operations, "service operation "+figures, func(operation rates) []any {
			return append([]any{service.Name}, operation.values()...)
		})
	}
	return err
}

func (r rates) values() []any {
	t := r.Total
	return []any{
		r.Name, rounded(t.PerSecond), t.Spans, t.Errors, rounded(t.P50), rounded(t.P95), rounded(t.P99),
		listOf(r.BySteps, func(t traffic) any { return t.Spans }),
		listOf(r.BySteps, func(t traffic) any { return t.Errors }),
		listOf(r.BySteps, func(t traffic) any { return rounded(t.P95) }),
	}
}

func (l *lake) calls(ctx context.Context, given period, a *answer) error {
	type call struct {
		From, To      struct{ Name, Kind string }
		Count, Errors int64
	}
	var got struct {
		Calls []call
		Share float64
	}
	if err := l.explore(ctx, a, "services/calls", "", given, &got); err != nil {
		return err
	}
	if got.Share < 1 {
		a.remark("The counts are scaled up from one in %v of the traces.", 1/got.Share)
	}
	return addEach(a, got.Calls, "from to kind calls errors", func(c call) []any {
		return []any{c.From.Name, c.To.Name, c.To.Kind, c.Count, c.Errors}
	})
}

func (l *lake) traces(ctx context.Context, given spanSearch, a *answer) error {
	type trace struct {
		ID, Service, Name string
		Start             millis
		Duration          float64
		Spans, Errors     int64
	}
	var got struct {
		Traces  []trace
		HasMore bool
	}
	if err := l.explore(ctx, a, "traces", given.Search, given.period, &got, "limit", given.limit()); err != nil {
		return err
	}
	a.HasMore = got.HasMore
	return addEach(a, got.Traces, "trace_id start service name duration spans errors", func(t trace) []any {
		return []any{t.ID, t.Start.String(), t.Service, t.Name, rounded(t.Duration), t.Spans, t.Errors}
	})
}

func (l *lake) compare(ctx context.Context, given spanSearch, a *answer) error {
	type difference struct {
		Attribute, Value string
		Selected, Other  float64
	}
	var got struct {
		Differences []difference
		Summary     string
	}
	err := l.explore(ctx, a, "traces/compare", given.Search, given.period, &got, "limit", given.limit())
	if err != nil {
		return err
	}
	a.remark("%s", got.Summary)
	return addEach(a, got.Differences, "attribute value selected_share other_share", func(d difference) []any {
		return []any{d.Attribute, d.Value, rounded(d.Selected), rounded(d.Other)}
	})
}

// getOfTrace asks the route of a trace, or one below it.
func (l *lake) getOfTrace(ctx context.Context, id, below string, into any) error {
	id, err := records.ParseTraceID(id)
	if err != nil {
		return fmt.Errorf("trace_id: %w", err)
	}
	return l.get(ctx, explorer.Path+"api/trace/"+id+below, nil, into)
}

type oneTrace struct {
	TraceID    string `json:"trace_id"`
	OnlyFailed bool   `json:"only_failed,omitempty" jsonschema:"leave out the spans that have not failed"`
}

func (l *lake) trace(ctx context.Context, given oneTrace, a *answer) error {
	type span struct {
		ID, Service, Name, Message string
		Depth                      int64
		Start, Duration            float64
		HasFailed                  bool
	}
	var got struct {
		Spans []span
		Total int
	}
	if err := l.getOfTrace(ctx, given.TraceID, "", &got); err != nil {
		return err
	}
	start := got.Spans[0].Start
	a.remark("The trace has %d spans. It began at %v, and after counts from then.", got.Total, millis(start))
	a.HasMore = got.Total > len(got.Spans)
	shown := slices.DeleteFunc(got.Spans, func(s span) bool { return given.OnlyFailed && !s.HasFailed })
	return addEach(a, shown, "depth service name after duration has_failed message span_id", func(s span) []any {
		after, duration := rounded(s.Start-start), rounded(s.Duration)
		return []any{s.Depth, s.Service, s.Name, after, duration, s.HasFailed, s.Message, s.ID}
	})
}

type oneSpan struct {
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
}

func (l *lake) span(ctx context.Context, given oneSpan, a *answer) error {
	type event struct {
		Name       string
		Time       millis
		Attributes pairs
	}
	var got struct {
		Attributes pairs
		Message    string
		Events     []event
	}
	if strings.Trim(given.SpanID, ".") == "" { // It would not be a part of a path.
		return errors.New("span_id must be that of a span, as the tool trace gives it")
	}
	if err := l.getOfTrace(ctx, given.TraceID, "/span/"+url.PathEscape(given.SpanID), &got); err != nil {
		return err
	}
	if err := a.add([]string{"message", "attributes"}, got.Message, got.Attributes.object()); err != nil {
		return err
	}
	return addEach(a, got.Events, "event time attributes", func(e event) []any {
		return []any{e.Name, e.Time.String(), e.Attributes.object()}
	})
}
