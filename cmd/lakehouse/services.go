package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func servicesCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "services LAKE",
		Short: "Show the rate, errors and latency of each service or operation",
		Long: `Show the rate, errors and latency of each service, from the spans that meet all the flags.
A service's row counts the requests that it took: its server and consumer spans, and the roots
of traces. Every span is counted, and a percentile is right to about 3%.`,
		Example: `  lakehouse services ./lake
  lakehouse services ./lake --service payment --operations --step 5m`,
		Args: cobra.ExactArgs(1),
	}
	format, flags := formatFlag(c), addSpanFlags(c, 0, "rows", "only spans")
	byOperation := c.Flags().Bool("operations", false, "give a row for each name of span, whatever its kind")
	var step time.Duration
	c.Flags().Var((*age)(&step), "step", "give a row for each step of this length, such as 5m; 0s gives one for all")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		q, err := flags.query()
		if err != nil {
			return err
		}
		if q.Period.Until = cmp.Or(q.Period.Until, time.Now()); !q.Period.Since.Before(q.Period.Until) {
			return misuse("--since is in the future, so it needs an --until")
		}
		if err := analysis.CheckPeriod(q.Period); err != nil {
			return usageError{err}
		}
		table := rateTable{format: *format, period: q.Period, steps: analysis.OneStep(q.Period), hasTimes: step > 0}
		if step > 0 {
			if table.steps, err = analysis.StepsOf(q.Period, step); err != nil {
				return usageError{err}
			}
		}
		t, err := flags.open(c, arguments[0])
		if err != nil {
			return err
		}
		services, err := analysis.Services(c.Context(), t, q, table.steps, mostRateCells)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(services, func(s analysis.ServiceRates) bool { return hasOther(s, *byOperation) }) {
			note(c, "There are too many names to tell apart, so some count as %s. "+
				"Pick a --service, or choose a longer --step.", analysis.Other)
		}
		if table.hasStatus = t.Column.Status != ""; !table.hasStatus {
			note(c, "%s", analysis.NoStatus)
		}
		names, rows := table.of(services, *byOperation)
		if err := printRows(c, *format, firstRows(c, flags.searchFlags, rows), names...); err != nil {
			return unlessPipeClosed(err)
		}
		return cmp.Or(t.Incomplete(), flags.explainAbsence(c, t, len(services) > 0))
	}
	return c
}

// mostRateCells has room for about 400 operations in each minute of a day.
const mostRateCells = 600_000

func hasOther(s analysis.ServiceRates, byOperation bool) bool {
	isOther := func(r analysis.Rates) bool { return r.Name == analysis.Other }
	return isOther(s.Rates) || byOperation && slices.ContainsFunc(s.Operations, isOther)
}

type rateTable struct {
	format    render.Format
	period    table.Period
	steps     analysis.Steps
	hasTimes  bool
	hasStatus bool
}

func (t rateTable) of(services []analysis.ServiceRates, byOperation bool) (names []string, rows [][]any) {
	names = []string{"service"}
	if byOperation {
		names = append(names, "operation")
	}
	if t.hasTimes {
		names = append(names, "time")
	}
	for _, s := range services {
		if !byOperation {
			rows = append(rows, t.rows(s.Rates, nullIfEmpty(s.Name))...)
			continue
		}
		for _, o := range s.Operations {
			rows = append(rows, t.rows(o, nullIfEmpty(s.Name), o.Name)...)
		}
	}
	return append(names, "spans", "per_second", "errors", "error_share", "p50_ms", "p95_ms", "p99_ms"), rows
}

// rows has one for each step, even with no spans, since a service that falls silent is news.
func (t rateTable) rows(rates analysis.Rates, names ...any) (rows [][]any) {
	for step, traffic := range rates.BySteps {
		row := slices.Clone(names)
		if t.hasTimes {
			row = append(row, shownTime(t.format, t.steps.Start(step)))
		}
		ifAny := func(value float64) any { return nullUnless(traffic.Spans > 0, rounded(t.format, value)) }
		perSecond := float64(traffic.Spans) / t.steps.Within(t.period, step).Seconds()
		errorShare := ifAny(float64(traffic.Errors) / float64(traffic.Spans))
		row = append(row, traffic.Spans, rounded(t.format, perSecond),
			nullUnless(t.hasStatus, traffic.Errors), nullUnless(t.hasStatus, errorShare))
		for _, percent := range []int64{50, 95, 99} {
			row = append(row, ifAny(traffic.Percentile(percent).Seconds()*1000))
		}
		rows = append(rows, row)
	}
	return rows
}
