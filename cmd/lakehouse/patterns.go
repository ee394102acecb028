package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
)

func patternsCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "patterns LAKE",
		Short: "Group the logs by their templates, the most frequent first",
		Long: `Group the logs that meet all the flags by their templates, the most frequent first.
A pattern has <_> for each part that varies. Every log is counted.
To see the logs of one, give it to lakehouse logs --pattern.`,
		Example: "  lakehouse patterns ./lake --service checkout --level warn --since 30m",
		Args:    cobra.ExactArgs(1),
	}
	format, flags := formatFlag(c), addLogFlags(c, 30, "most frequent patterns")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		q, err := flags.query()
		if err != nil {
			return err
		}
		t, err := flags.open(c, arguments[0])
		if err != nil {
			return err
		}
		found, _, err := analysis.Patterns(c.Context(), t, q, 0, 0)
		if err != nil {
			return err
		}
		var rows [][]any
		for _, p := range firstRows(c, flags.searchFlags, found) {
			rows = append(rows, []any{p.Count, shownTime(*format, p.First), shownTime(*format, p.Last), p.Text,
				p.Example})
		}
		if err := printRows(c, *format, rows, "count", "first", "last", "pattern", "example"); err != nil {
			return unlessPipeClosed(err)
		}
		return cmp.Or(t.Incomplete(), flags.explainAbsence(c, t, len(found) > 0))
	}
	return c
}
