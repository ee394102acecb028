package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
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
	format, flags := formatFlag(c), addSpanFlags(c, 20, "newest traces", "only with a span")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		q, err := flags.query()
		if err != nil {
			return err
		}
		q.Limit = flags.oneMore()
		t, err := flags.open(c, arguments[0])
		if err != nil {
			return err
		}
		traces, err := search.Traces(c.Context(), t, q)
		if err != nil {
			return err
		}
		shown := traces[:min(len(traces), cmp.Or(flags.limit, len(traces)))]
		if err := printTraces(c, *format, shown); err != nil {
			return unlessPipeClosed(err)
		}
		if len(shown) > 0 && shown[0].Margin > 0 {
			note(c, "Spans after a pause of more than %v are not counted here. `lakehouse trace` finds them.",
				shown[0].Margin)
		}
		return cmp.Or(t.Incomplete(), flags.explain(c, t, len(traces)))
	}
	return c
}

func printTraces(c *cobra.Command, format render.Format, traces []search.Trace) error {
	var rows [][]any
	for _, t := range traces {
		duration := t.Duration()
		if format == render.Table {
			duration = duration.Round(time.Microsecond)
		}
		rows = append(rows, []any{
			t.ID, shownTime(format, t.Start), nullIfEmpty(t.Service), nullIfEmpty(t.Name),
			float64(duration) / float64(time.Millisecond), t.Spans, t.Errors,
		})
	}
	return printRows(c, format, rows, "trace_id", "start", "service", "name", "duration_ms", "spans", "errors")
}
