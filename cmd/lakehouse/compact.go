package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func compactCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "compact LAKE [TABLE...]",
		Short: "Merge and sort each day's small files now",
		Long: "Merge and sort each day's small files now. " +
			"A collector does this by itself, and may keep running meanwhile.",
		Example: "  lakehouse compact ./lake logs",
		Args:    cobra.MinimumNArgs(1),
	}
	format, target := formatFlag(c), settings.Default().Upkeep.TargetFileSize
	c.Flags().Var(&target, "target-file-size", "the size toward which files are merged")
	index := c.Flags().Bool("index", false, "also write anew the files that lack their index of words or of series")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if err := target.Check(); err != nil {
			return misuse("--target-file-size %w", err)
		}
		out := render.NewPrinter(c.OutOrStdout(), *format,
			"table", "files_before", "files_after", "bytes_before", "bytes_after")
		compact := func(root store.Store, ref table.Ref, t table.Versioned) error {
			tell, finish := progress(c, ref.Name)
			defer finish()
			policy := upkeep.Policy{TargetSize: int64(target), All: true, Index: *index}
			done, err := upkeep.Compact(c.Context(), t, policy, tell)
			out.Row(ref.Name, done.Removed, done.Added, done.RemovedBytes, done.AddedBytes)
			return errors.Join(err, mirrors.Update(c.Context(), root, ref))
		}
		err := opener(c).EachVersioned(c.Context(), arguments[0], arguments[1:], 0, compact)
		return errors.Join(err, out.Close())
	}
	return c
}
