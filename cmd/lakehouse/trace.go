package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/waterfall"
)

func traceCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "trace LAKE TRACE_ID",
		Short:   "Show one trace as a waterfall, with its logs",
		Example: "  lakehouse trace ./lake 5b8efff798038103d269b633813fc60c --since 1d",
		Args:    cobra.ExactArgs(2),
	}
	format, period := formatFlag(c), periodFlags(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		id := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(arguments[1]), "-", ""))
		if !regexp.MustCompile(`^[0-9a-f]{16}([0-9a-f]{16})?$`).MatchString(id) {
			return misuse("a trace id is 32 hex digits, not %q", arguments[1])
		}
		id = fmt.Sprintf("%032s", id)
		root, err := openLake(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		items, err := waterfall.Find(c.Context(), root, id, *period)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			return fmt.Errorf("the trace %s is not in the lake; its spans may still be waiting for a commit", id)
		}
		items = waterfall.Arrange(items)
		if *format == render.Table {
			waterfall.Draw(c.OutOrStdout(), id, items, cmp.Or(terminalWidth(c.OutOrStdout()), 140))
			return nil
		}
		out := render.NewPrinter(c.OutOrStdout(), *format,
			"type", "depth", "time", "duration_ms", "service", "text", "status", "span_id", "parent_span_id")
		for _, item := range items {
			kind := "log"
			if item.IsSpan {
				kind = "span"
			}
			out.Row(kind, item.Depth, item.Start, item.Duration().Seconds()*1000,
				item.Service, item.Text, item.Status, item.SpanID, item.Parent)
		}
		return out.Close()
	}
	return c
}
