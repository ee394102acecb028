package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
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
		out := render.NewPrinter(c.OutOrStdout(), *format, "name", "format", "version", "rows", "bytes", "files", "first_date", "last_date", "last_commit")
		listed := false
		err := eachTable(c.Context(), arguments[0], nil, func(t *lake.Table) error {
			var count, size int64
			var first, last string
			counted := true
			for _, f := range t.Files {
				n, known := f.Rows()
				count, size, counted = count+n, size+f.Size, counted && known
				if date := cmp.Or(f.Partition(rows.DateColumn), f.Partition(hive.DateColumn), f.Partition("commit_date")); date != "" {
					first, last = min(cmp.Or(first, date), date), max(last, date)
				}
			}
			out.Row(t.Name, string(t.Format), nullUnless(t.Version >= 0, t.Version), nullUnless(counted, count), size, len(t.Files),
				nullUnless(first != "", first), nullUnless(last != "", last), nullUnless(!t.LastCommit.IsZero(), t.LastCommit.Truncate(time.Millisecond)))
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

func nullUnless(known bool, value any) any {
	if !known {
		return nil
	}
	return value
}
