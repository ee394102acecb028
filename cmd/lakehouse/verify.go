package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

func verifyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "verify LAKE [TABLE...]",
		Short: "Check every live file's presence, size, rows and statistics",
		Long: `Read every live file, and check its presence, size, rows and statistics. Each fault
is a row of the output.

With --repair, missing files are taken out of their Delta table, so that it can be
read again. Their rows are lost, so first see whether the files can be put back.`,
		Example: "  lakehouse verify ./lake",
		Args:    cobra.MinimumNArgs(1),
	}
	format := formatFlag(c)
	repair := c.Flags().Bool("repair", false, "take missing files out of the table, and report the rows lost")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", "file", "problem")
		var found, repaired int
		verify := func(root store.Store, t *table.Snapshot) error {
			tell, finish := progress(c, t.Name)
			faults, err := upkeep.Verify(c.Context(), t, tell)
			finish()
			if err != nil {
				return err
			}
			for _, fault := range faults {
				out.Row(t.Name, fault.File, fault.Problem)
			}
			found += len(faults)
			note(c, "%s: %s checked, %s",
				t.Name, english.Plural(len(t.Files), "file", ""), english.Plural(len(faults), "fault", ""))
			damaged, isVersioned := laketable.New(root, t.Ref, 0).(table.Versioned)
			if !*repair || len(faults) == 0 || !isVersioned {
				return nil
			}
			removed, err := upkeep.Repair(c.Context(), damaged, faults)
			if err != nil {
				return lakes.InTable(t.Ref, err)
			}
			repaired += len(removed)
			note(c, "%s: %s taken out, %s",
				t.Name, english.Plural(len(removed), "missing file", ""), describeLoss(removed))
			return mirrors.Update(c.Context(), root, t.Ref)
		}
		err := opener(c).EachSnapshot(c.Context(), arguments[0], arguments[1:], verify)
		if found > 0 {
			err = errors.Join(err, out.Close())
		}
		if found > repaired {
			err = errors.Join(err, fmt.Errorf("%s found", english.Plural(found-repaired, "fault was", "faults were")))
		}
		return err
	}
	return c
}

func describeLoss(files []table.File) string {
	lost, exact := table.RowsOf(files)
	loss := english.Plural(int(lost), "row", "") + " lost"
	if !exact {
		return "at least " + loss
	}
	return loss
}
