package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/lake"
	"github.com/otel-lakehouse/lakehouse/internal/render"
	"github.com/otel-lakehouse/lakehouse/internal/upkeep"
)

func verifyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "verify LAKE [TABLE...]",
		Short:   "Check every live file's presence, size, rows and statistics",
		Long:    "Read every live file, and check its presence, size, rows and statistics. Each fault is a row of the output.",
		Example: "  lakehouse verify ./lake",
		Args:    cobra.MinimumNArgs(1),
	}
	format := formatFlag(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		out, found := render.NewPrinter(c.OutOrStdout(), *format, "table", "file", "problem"), 0
		err := eachTable(c.Context(), arguments[0], arguments[1:], func(t *lake.Table) error {
			tell, finish := progress(c, t.Name)
			faults, err := upkeep.Verify(c.Context(), t, tell)
			if finish(); err != nil {
				return err
			}
			for _, fault := range faults {
				out.Row(t.Name, fault.File, fault.Problem)
			}
			found += len(faults)
			note(c, "%s: %d files checked, %d faults", t.Name, len(t.Files), len(faults))
			return nil
		})
		if found > 0 {
			return errors.Join(err, out.Close(), fmt.Errorf("%d faults were found", found))
		}
		return err
	}
	return c
}
