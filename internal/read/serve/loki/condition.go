package loki

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// conditionOf returns the scan's condition for a query. It decides the line filters. For the selector and the label
// filters it only leaves out rows that cannot pass, since those need the labels.
//
// A scan looks at its context only between batches, and a regular expression may take minutes for one. So once the
// context has ended, the condition searches no further. What the scan has found is then of no use.
func conditionOf(ctx context.Context, t records.Table, logs *logql.Logs) expr.Expr {
	parts := []expr.Expr{t.IsOf(request.Logs)}
	for _, m := range logs.Selector {
		if m.Name == serviceLabel {
			parts = append(parts, mayBeFrom(ctx, m))
		} else {
			parts = append(parts, mayMeet(t, logql.Demand{OneOf: logql.DemandOf(m)}))
		}
	}
	for _, demand := range logs.Demands {
		parts = append(parts, mayMeet(t, demand))
	}
	for _, filter := range logs.LineFilters {
		parts = append(parts, passes(ctx, filter))
	}
	return expr.And(parts...)
}

// isUnnamed holds for a resource with no service.name. It gets the label from another attribute, or by default.
func isUnnamed() expr.Expr {
	return expr.Or(expr.IsNull(serviceColumn), expr.Compare(serviceColumn, expr.Equal, ""))
}

func untilDone(ctx context.Context, test func(string) bool) func(string) bool {
	return func(text string) bool { return ctx.Err() == nil && test(text) }
}

func mayBeFrom(ctx context.Context, m *labels.Matcher) expr.Expr {
	var names []string
	for _, label := range logql.DemandOf(m) {
		names = append(names, label.Value)
	}
	if names == nil {
		return expr.Or(expr.Text(serviceColumn, untilDone(ctx, m.Matches)), isUnnamed())
	}
	return expr.Or(expr.In(serviceColumn, names...), isUnnamed())
}

// passes takes a log with no body for an empty line.
func passes(ctx context.Context, filter logql.LineFilter) expr.Expr {
	filter.Finds = untilDone(ctx, filter.Finds)
	isFound := expr.Search(bodyColumn, filter.Search)
	if filter.Finds("") {
		isFound = expr.Or(isFound, expr.IsNull(bodyColumn))
	}
	if filter.IsNegated {
		return expr.Not(isFound)
	}
	return isFound
}

// computedLabels have values that stand in no column as text.
var computedLabels = []string{
	serviceLabel, levelLabel, "severity_number", "flags", "observed_timestamp", logql.ErrorLabel, logql.DetailsLabel,
}

// mayMeet holds at least for the rows that can give one of a demand's labels.
func mayMeet(t records.Table, demand logql.Demand) expr.Expr {
	isComputed := func(l logql.Label) bool {
		return slices.Contains(computedLabels, l.Name) || strings.HasSuffix(l.Name, logql.TakenSuffix)
	}
	if demand.OneOf == nil || slices.ContainsFunc(demand.OneOf, isComputed) {
		return nil
	}
	values := map[string][]string{}
	for _, l := range demand.OneOf {
		values[l.Name] = append(values[l.Name], l.Value)
	}
	var places []expr.Expr
	attributes := attribute.Columns(t.Only(restore.LevelColumns))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		wholes := needle.Wholes(values[name])
		places = append(places, attribute.MayHave(attributes, name, values[name]...))
		if column := fieldColumn(name); column != "" {
			places = append(places, expr.Mentions(column, wholes...))
		}
		if demand.After.JSON {
			places = append(places, expr.Mentions(bodyColumn, needle.InJSON(wholes...)...))
		}
		for i := 0; demand.After.Verbatim && i < len(values[name]); i++ {
			places = append(places, expr.Mentions(bodyColumn, needle.Exactly(values[name][i]).Needles...))
		}
		if demand.After.Logfmt { // It also reads escapes that the index does not know.
			places = append(places, expr.Mentions(bodyColumn, append(wholes, needle.Needle{Text: `\`})...))
		}
	}
	return expr.Or(places...)
}
