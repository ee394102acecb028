package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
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
		if olderThan < table.MinVacuumAge && !*force {
			return misuse("--older-than under 1h may delete a file that is about to be committed; " +
				"stop every writer, and add --force")
		}
		columns := []string{"table", "files", "bytes"}
		if *dryRun {
			columns[1] = "file"
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, columns...)
		vacuum := func(root store.Store, ref table.Ref, t table.Versioned) error {
			name := ref.Name
			tell, finish := progress(c, name)
			done, err := t.Vacuum(c.Context(), table.Vacuum{
				Age: olderThan, DryRun: *dryRun, Progress: tell, Mirrored: iceberg.New(root, ref).ForVacuum(*dryRun),
			})
			finish()
			var size int64
			for _, file := range done.Deleted {
				size += file.Size
				if *dryRun {
					out.Row(name, file.Key, file.Size)
				}
			}
			if !*dryRun {
				out.Row(name, len(done.Deleted), size)
			}
			if done.Age > olderThan {
				note(c, "%s: its delta.deletedFileRetentionDuration keeps files for %s.", name, done.Age)
			}
			if done.Spared > 0 {
				note(c, "%s: %d files were kept, since they are older than the table's log. "+
					"They may be those of a log that was lost.", name, done.Spared)
			}
			return err
		}
		err := opener(c).EachVersioned(c.Context(), arguments[0], arguments[1:], olderThan+time.Hour, vacuum)
		return errors.Join(err, out.Close())
	}
	return c
}
