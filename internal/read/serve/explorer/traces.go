package explorer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/waterfall"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func getTraces(ctx context.Context, q *question) (object, error) {
	limit, err := limitOf(q.Query, 50, 2000)
	if err != nil {
		return nil, err
	}
	q.spans.Limit = limit + 1
	found, err := search.Traces(ctx, q.Table, q.spans)
	traces := each(first(found, limit), func(t search.Trace) object {
		return object{
			"id": t.ID, "start": millis(t.Start), "duration": length(t.Duration()), "service": t.Service,
			"name": search.Shortened(t.Name, longestName), "spans": t.Spans, "errors": t.Errors,
		}
	})
	return object{
		"traces": traces, "hasMore": len(found) > limit,
		"command": q.command("traces", request.Traces, "--limit", fmt.Sprint(limit)),
		"sql":     q.tracesSQL(limit),
	}, err
}

func getDurations(ctx context.Context, q *question) (object, error) {
	steps, err := q.stepsOf(q.spans.Period)
	if err != nil {
		return nil, err
	}
	found, err := analysis.Durations(ctx, q.Table, q.spans, steps)
	cells := each(found, func(c analysis.DurationCell) object {
		return object{
			"step": c.Step, "least": length(c.Least), "most": length(c.Most), "spans": c.Spans, "errors": c.Errors,
		}
	})
	return object{"steps": shownSteps(steps), "cells": cells}, err
}

// getComparison selects the failed spans, unless the search selects others.
func getComparison(ctx context.Context, q *question) (object, error) {
	limit, err := limitOf(q.Query, 10, 200)
	if err != nil {
		return nil, err
	}
	if !analysis.Selects(q.spans) {
		q.spans.Failed, q.flags = true, append(q.flags, "--errors")
	}
	found, err := analysis.Compare(ctx, q.Table, q.spans)
	differences := each(first(found.Differences, limit), func(d analysis.Difference) object {
		return object{"attribute": d.Attribute, "value": d.Value, "selected": d.Selected, "other": d.Other}
	})
	return object{
		"differences": differences, "summary": found.Describe(), "isOfFailures": q.spans.Failed,
		"command": q.command("compare", request.Traces),
	}, err
}

const (
	// longestName is the most bytes that a list has of a name or a message.
	longestName = 500
	// mostSpans is how many of a trace are shown, and mostEvents how many of a span's are marked on its bar.
	mostSpans, mostEvents = 50_000, 20
)

// findSpans looks in all of the table, since a trace may pause for any time.
func findSpans(ctx context.Context, q *api.Query, wanted waterfall.Query) (_ []waterfall.Item, err error) {
	if wanted.ID, err = records.ParseTraceID(q.PathValue("id")); err != nil {
		return nil, api.Invalid("%.200v", err)
	}
	if err := q.CheckReadable(table.Period{}); err != nil {
		return nil, err
	}
	wanted.Also = expr.And(wanted.Also, q.Table.IsOf(request.Traces))
	found, err := wanted.FindIn(ctx, q.Table)
	if err == nil && len(found) == 0 {
		err = api.NotFound("the lake does not have it; spans take up to a minute to be committed")
	}
	return found, err
}

// getTrace gives each span after its parent. Their attributes come from getSpan.
func (e explorer) getTrace(ctx context.Context, q *api.Query) (any, error) {
	found, err := findSpans(ctx, q, waterfall.Query{})
	if err != nil {
		return nil, err
	}
	spans := each(first(waterfall.Arrange(found), mostSpans), func(s waterfall.Item) object {
		events := each(first(s.Events, mostEvents), func(e records.Event) object {
			return object{"time": millis(cmp.Or(e.Time, s.Start)), "name": search.Shortened(e.Name, longestName)}
		})
		return object{
			"id": s.SpanID, "depth": s.Depth, "start": millis(s.Start), "duration": length(s.Duration()),
			"service": s.Service, "name": search.Shortened(s.Text, longestName), "events": events,
			"hasFailed": s.Status == records.FailedStatus, "message": search.Shortened(s.Message, longestName),
		}
	})
	id, _ := records.ParseTraceID(q.PathValue("id"))
	command := "lakehouse trace " + forShell(e.newRecipes(q, table.Period{}).lake) + " " + id
	return object{"id": id, "spans": spans, "total": len(found), "command": command}, nil
}

func getSpan(ctx context.Context, q *api.Query) (any, error) {
	wanted := waterfall.Query{WithAttributes: true, Also: expr.In(q.Table.Column.SpanID, q.PathValue("spanID"))}
	found, err := findSpans(ctx, q, wanted)
	if err != nil {
		return nil, err
	}
	span := found[0]
	shortened := func(all attribute.List) [][2]string {
		for i := range all {
			all[i].Value = search.Shortened(all[i].Value, longestText)
		}
		return shownAttributes(all)
	}
	events := each(span.Events, func(e records.Event) object {
		return object{"time": millis(cmp.Or(e.Time, span.Start)), "name": e.Name, "attributes": shortened(e.Attributes)}
	})
	return object{
		"attributes": shortened(span.Attributes), "events": events,
		"message": search.Shortened(span.Message, longestText),
	}, nil
}
