package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
)

func replicateCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "replicate FROM TO",
		Short:   "Copy what is new in an archive and its audit logs to another store",
		Example: "  lakehouse replicate s3://cold/otel gs://copy/otel",
		Args:    cobra.ExactArgs(2),
	}
	format, workspace := formatFlag(c), workspaceFlag(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		from, err := opener(c).Open(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		to, err := lakes.OpenStore(c.Context(), arguments[1])
		if err != nil {
			return err
		}
		tell, finish := progress(c, "copying")
		report, err := archive.Replicate(c.Context(), from, to, *workspace, tell)
		finish()
		return errors.Join(err, printReport(c, *format, report))
	}
	return c
}
