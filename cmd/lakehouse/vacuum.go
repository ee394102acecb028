package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func vacuumCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "vacuum LAKE [TABLE...]",
		Short:   "Delete removed and orphaned data files, and the expired part of the log",
		Example: "  lakehouse vacuum ./lake --older-than 2d --dry-run",
		Args:    cobra.MinimumNArgs(1),
	}
	format, olderThan := formatFlag(c), settings.Default().Upkeep.VacuumAfter
	c.Flags().Var((*age)(&olderThan), "older-than", "keep files that were in use more recently")
	dryRun := c.Flags().Bool("dry-run", false, "list the files, and delete nothing")
	force := c.Flags().Bool("force", false, "allow an age under an hour; stop every writer first")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if olderThan < lake.MinVacuumAge && !*force {
			return misuse("--older-than under 1h may delete a file that is about to be committed; stop every writer, and add --force")
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", map[bool]string{true: "file", false: "files"}[*dryRun], "bytes")
		err := eachLog(c.Context(), arguments[0], arguments[1:], func(name string, table *delta.Table) error {
			table.KeepTombstones = olderThan + time.Hour
			if *dryRun {
				unused, err := upkeep.Unused(c.Context(), table, olderThan)
				for _, file := range unused {
					out.Row(name, file.Key, file.Size)
				}
				return err
			}
			tell, finish := progress(c, name)
			defer finish()
			done, err := upkeep.Vacuum(c.Context(), table, olderThan, tell)
			out.Row(name, done.Removed, done.RemovedBytes)
			return err
		})
		return errors.Join(err, out.Close())
	}
	return c
}
