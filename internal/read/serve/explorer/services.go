package explorer

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// getServices stops where the lake is filled, since a later step would read too low.
// With the parameter operations, each service has those too.
func getServices(ctx context.Context, q *question) (object, error) {
	period := &q.spans.Period
	if settled := q.Settled(period.Until); settled.After(period.Since) {
		period.Until, q.period.Until = settled, settled
	}
	limit, err := limitOf(q.Query, 100, 2000)
	steps, stepsErr := q.stepsOf(*period)
	var withOperations bool
	err = cmp.Or(err, stepsErr, api.Param(q.Query, "operations", &withOperations, strconv.ParseBool, "true or false"))
	if err != nil {
		return nil, err
	}
	const mostCells = 60_000 // which fit in the default memory of a query
	found, err := analysis.Services(ctx, q.Table, q.spans, steps, mostCells)
	sortByTrouble(found)
	listed := first(found, limit)
	spare := limit - len(listed) // Each has room for one operation, and the first take the rest.
	show := func(r analysis.Rates) object { return shownRates(r, steps, *period) }
	services := each(listed, func(s analysis.ServiceRates) object {
		shown := show(s.Rates)
		if withOperations {
			sortByTrouble(s.Operations)
			operations := first(s.Operations, 1+spare)
			spare -= len(operations) - 1
			shown["operations"], shown["operationCount"] = each(operations, show), len(s.Operations)
		}
		return shown
	})
	flags := []string{"--step", steps.Length.String()}
	if withOperations {
		flags = append(flags, "--operations")
	}
	return object{
		"services": services, "total": len(found), "steps": shownSteps(steps), "until": millis(period.Until),
		"command": q.command("services", request.Traces, flags...),
		"sql":     q.ratesSQL(withOperations),
	}, err
}

// sortByTrouble puts those with the most errors first, and then the busiest.
func sortByTrouble[T interface{ Counts() (int64, int64) }](all []T) {
	slices.SortStableFunc(all, func(a, b T) int {
		spansOfA, errorsOfA := a.Counts()
		spansOfB, errorsOfB := b.Counts()
		return cmp.Or(cmp.Compare(errorsOfB, errorsOfA), cmp.Compare(spansOfB, spansOfA))
	})
}

func shownRates(r analysis.Rates, steps analysis.Steps, period table.Period) object {
	bySteps := make([]object, len(r.BySteps))
	for step, traffic := range r.BySteps {
		bySteps[step] = shownTraffic(traffic, steps.Within(period, step))
	}
	return object{"name": r.Name, "total": shownTraffic(r.Total(), period.Until.Sub(period.Since)), "bySteps": bySteps}
}

func shownTraffic(t analysis.Traffic, during time.Duration) object {
	return object{
		"spans": t.Spans, "errors": t.Errors, "perSecond": float64(t.Spans) / during.Seconds(),
		"p50": length(t.Percentile(50)), "p95": length(t.Percentile(95)), "p99": length(t.Percentile(99)),
	}
}

// mappedSpans is the most that a map of calls is made from.
const mappedSpans = 500_000

func getCalls(ctx context.Context, q *question) (object, error) {
	graph, err := analysis.Calls(ctx, q.Table, q.spans.Period, mappedSpans)
	node := func(n analysis.Node) object { return object{"name": n.Name, "kind": n.Kind} }
	slices.SortStableFunc(graph.Calls, func(a, b analysis.Call) int { return cmp.Compare(b.Count, a.Count) })
	const mostCalls = 1000
	calls := each(first(graph.Calls, mostCalls), func(c analysis.Call) object {
		return object{"from": node(c.From), "to": node(c.To), "count": c.Count, "errors": c.Errors}
	})
	return object{"calls": calls, "total": len(graph.Calls), "share": graph.Share}, err
}
