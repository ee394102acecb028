package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
)

func compareCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "compare LAKE",
		Short: "Show what sets the failed or slow spans apart from the others",
		Long: `Rank the values of attributes that set some spans apart, the most telling first.
--errors and the flags for durations select those spans. The other flags pick both them and
the spans that they are compared with. A span's name counts as the attribute span.name.`,
		Example: `  lakehouse compare ./lake --service payment --errors
  lakehouse compare s3://bucket/otel --name "POST /orders" --min-duration 2s --since 1d`,
		Args: cobra.ExactArgs(1),
	}
	format, flags := formatFlag(c), addSpanFlags(c, 20, "most telling values", "only spans")
	for _, name := range []string{"errors", "min-duration", "max-duration"} {
		c.Flag(name).Usage = strings.Replace(c.Flag(name).Usage, "only spans", "select the spans", 1)
	}
	c.RunE = func(c *cobra.Command, arguments []string) error {
		q, err := flags.query()
		if err != nil {
			return err
		}
		if !analysis.Selects(q) {
			return misuse("give --errors or --min-duration, to say which spans to compare with the others")
		}
		t, err := flags.open(c, arguments[0])
		if err != nil {
			return err
		}
		found, err := analysis.Compare(c.Context(), t, q)
		if err != nil {
			return err
		}
		var rows [][]any
		for _, d := range firstRows(c, flags.searchFlags, found.Differences) {
			rows = append(rows, []any{d.Attribute, d.Value, rounded(*format, d.Selected), rounded(*format, d.Other)})
		}
		if err := printRows(c, *format, rows, "attribute", "value", "selected_share", "other_share"); err != nil {
			return unlessPipeClosed(err)
		}
		hasSpans := found.Selected.Of+found.Other.Of > 0
		if hasSpans {
			note(c, "%s", found.Describe())
		}
		return cmp.Or(t.Incomplete(), flags.explainAbsence(c, t, hasSpans))
	}
	return c
}
