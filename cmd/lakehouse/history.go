package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func historyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "history LAKE TABLE",
		Short:   "List a Delta table's commits, newest first",
		Example: "  lakehouse history ./lake logs --limit 10",
		Args:    cobra.ExactArgs(2),
	}
	format, limit := formatFlag(c), c.Flags().Int("limit", 0, "show only this many")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		ctx := c.Context()
		return eachRef(ctx, arguments[0], arguments[1:], func(root store.Store, ref lake.Ref) error {
			if ref.Format != lake.Delta {
				return fmt.Errorf("%s is an archive, which has no commits; its jobs are in audit_logs", ref.Name)
			}
			folder := store.Sub(root, ref.Folder)
			log, err := delta.ListLog(ctx, folder)
			if err != nil {
				return err
			}
			if *limit > 0 {
				log.Entries = log.Entries[max(len(log.Entries)-*limit, 0):]
			}
			out := render.NewPrinter(c.OutOrStdout(), *format, "version", "timestamp", "operation", "files_added", "files_removed", "rows_added", "bytes_added", "engine")
			for _, version := range slices.Backward(log.Entries) {
				entry, err := delta.ReadEntry(ctx, folder, version)
				if err != nil {
					return err
				}
				committed, err := entry.Time(ctx, folder)
				if err != nil {
					return err
				}
				added, removed, count, size := changes(entry)
				out.Row(version, committed, entry.Info().Text("operation"), added, removed, count, size, entry.Info().Text("engineInfo"))
			}
			return out.Close()
		})
	}
	return c
}

func changes(entry *delta.Entry) (added, removed, rows, size int64) {
	for _, line := range entry.Lines {
		if line.Remove != nil {
			removed++
		} else if line.Add != nil {
			n, _ := line.Add.Rows()
			if added, size = added+1, size+line.Add.Size; line.Add.DataChange {
				rows += n
			}
		}
	}
	return added, removed, rows, size
}
