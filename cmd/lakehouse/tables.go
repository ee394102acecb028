package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func tablesCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "tables LAKE",
		Short:   "List the tables with their rows, bytes, files, dates and last commit",
		Example: "  lakehouse tables s3://bucket/otel --format json",
		Args:    cobra.ExactArgs(1),
	}
	format := formatFlag(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		out := render.NewPrinter(c.OutOrStdout(), *format,
			"name", "format", "version", "rows", "bytes", "files", "first_date", "last_date", "last_commit")
		listed := false
		err := opener(c).EachSnapshot(c.Context(), arguments[0], nil, func(_ store.Store, t *table.Snapshot) error {
			count, counted := table.RowsOf(t.Files)
			first, last := dateRange(t.Files)
			out.Row(t.Name, string(t.Format), nullUnless(t.Version >= 0, t.Version), nullUnless(counted, count),
				table.SizeOf(t.Files), len(t.Files), nullIfEmpty(first), nullIfEmpty(last),
				nullUnless(!t.LastCommit.IsZero(), t.LastCommit.Truncate(time.Millisecond)))
			listed = true
			return nil
		})
		if err != nil && !listed {
			return err
		}
		return errors.Join(err, out.Close())
	}
	return c
}

func dateRange(files []table.File) (first, last string) {
	for _, f := range files {
		if f.Date != table.NoDay {
			date := f.Date.String()
			first, last = min(cmp.Or(first, date), date), max(last, date)
		}
	}
	return first, last
}
