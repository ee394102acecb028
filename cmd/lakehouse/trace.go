package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/waterfall"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

func traceCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "trace LAKE TRACE_ID",
		Short: "Show one trace as a waterfall, with its events and logs",
		Long: `Show one trace as a waterfall, with its events and logs. An exception is shown with
its message and stack. TRACE_ID may lack its leading zeros, or be a traceparent.`,
		Example: "  lakehouse trace ./lake 5b8efff798038103d269b633813fc60c --since 1d",
		Args:    cobra.ExactArgs(2),
	}
	format, period, cache := formatFlag(c), periodFlags(c), cacheFlags(c)
	withAttributes := c.Flags().Bool("attributes", false, "also show the attributes of each span and log")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		id, err := records.ParseTraceID(arguments[1])
		if err != nil {
			return usageError{err}
		}
		root, err := opener(c).Open(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		q := waterfall.Query{ID: id, Period: *period, WithAttributes: *withAttributes, Cache: cache}
		items, err := waterfall.Find(c.Context(), root, q)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			return traceNotFound(q)
		}
		items = waterfall.Arrange(items)
		out := newOutput(c)
		if *format == render.Table {
			style := waterfall.Style{Width: cmp.Or(out.width, 140), Failure: out.in(red), Detail: out.in(faint)}
			waterfall.Draw(out, id, items, style)
		} else {
			printItems(out, *format, items, *withAttributes)
		}
		return unlessPipeClosed(out.Flush())
	}
	return c
}

func traceNotFound(q waterfall.Query) error {
	const hint = "its spans may still be waiting for a commit"
	if q.Period == (table.Period{}) {
		return fmt.Errorf("the trace %s is not in the lake; %s", q.ID, hint)
	}
	return fmt.Errorf("the trace %s is not in the lake %s; %s", q.ID, describePeriod(q.Period), hint)
}

func printItems(out *output, format render.Format, items []waterfall.Item, withAttributes bool) {
	names := []string{
		"type", "depth", "time", "duration_ms", "service", "text", "status", "span_id", "parent_span_id",
		"status_message", "events",
	}
	if withAttributes {
		names = append(names, "attributes")
	}
	printer := render.NewPrinter(out, format, names...)
	for _, item := range items {
		kind := "log"
		if item.IsSpan {
			kind = "span"
		}
		values := []any{
			kind, item.Depth, item.Start, item.Duration().Seconds() * 1000, item.Service, item.Text, item.Status,
			item.SpanID, item.Parent, item.Message, eventValues(item.Events), item.Attributes.Map(),
		}
		printer.Row(values[:len(names)]...)
	}
	_ = printer.Close() // The output keeps its error.
}

func eventValues(events []records.Event) []any {
	values := make([]any, len(events))
	for i, event := range events {
		values[i] = map[string]any{
			"time": nullUnless(!event.Time.IsZero(), event.Time), "name": event.Name,
			"attributes": event.Attributes.Map(),
		}
	}
	return values
}
