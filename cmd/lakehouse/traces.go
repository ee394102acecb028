package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

func tracesCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "traces LAKE",
		Short: "Find traces, newest first",
		Long: `Find traces, newest first. A trace is found if one of its spans meets all the flags.
Its row describes the whole trace, and gives the service and name of its root.`,
		Example: `  lakehouse traces ./lake --service checkout --errors
  lakehouse traces s3://bucket/otel --name "POST /orders" --min-duration 2s --since 1d`,
		Args: cobra.ExactArgs(1),
	}
	var q search.TraceQuery
	format, flags := formatFlag(c), addSearchFlags(c, "traces", 20)
	c.Flags().StringArrayVar(&q.Names, "name", nil, "only with a span of this `NAME`; may be repeated")
	c.Flags().BoolVar(&q.Failed, "errors", false, "only with a span that failed")
	c.Flags().DurationVar(&q.MinDuration, "min-duration", 0, "only with a span that took this long, such as 500ms")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if err := flags.check(false); err != nil {
			return err
		}
		q.Period, q.Services, q.Limit = *flags.period, flags.services, flags.oneMore()
		q.Attributes = match.Condition(flags.attributes)
		t, err := flags.open(c, arguments[0])
		if err != nil {
			return err
		}
		traces, err := search.Traces(c.Context(), t, q)
		if err != nil && !errors.Is(err, records.ErrIncomplete) {
			return err
		}
		shown := traces[:min(len(traces), cmp.Or(flags.limit, len(traces)))]
		if err := printTraces(newOutput(c), *format, shown); err != nil {
			return unlessPipeClosed(err)
		}
		if len(shown) > 0 && shown[0].Margin > 0 {
			note(c, "Spans after a pause of more than %v are not counted here. `lakehouse trace` finds them.",
				shown[0].Margin)
		}
		return cmp.Or(err, flags.explain(c, t, len(traces)))
	}
	return c
}

func printTraces(out *output, format render.Format, traces []search.Trace) error {
	if format == render.Table && len(traces) == 0 {
		return nil
	}
	printer := render.NewPrinter(out, format, "trace_id", "start", "service", "name", "duration_ms", "spans", "errors")
	for _, t := range traces {
		var start any = t.Start
		duration := t.Duration()
		if format == render.Table {
			start, duration = t.Start.Format(exactTime), duration.Round(time.Microsecond)
		}
		milliseconds := float64(duration) / float64(time.Millisecond)
		printer.Row(t.ID, start, nullIfEmpty(t.Service), nullIfEmpty(t.Name), milliseconds, t.Spans, t.Errors)
	}
	_ = printer.Close() // The output keeps its error.
	return out.Flush()
}
