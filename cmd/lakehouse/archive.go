package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

func workspaceFlag(c *cobra.Command) *string {
	workspace := c.Flags().String("workspace-id", archive.DefaultWorkspace,
		"the audit logs' folder, and the org of rows that have no workspace")
	c.PreRunE = func(*cobra.Command, []string) error { return service.CheckName(*workspace) }
	return workspace
}

func printReport(c *cobra.Command, format render.Format, report *archive.Report) error {
	for _, warning := range report.Warnings {
		note(c, "%s", warning)
	}
	if len(report.Lines) == 0 && format == render.Table {
		note(c, "Nothing was written.")
		return nil
	}
	out := render.NewPrinter(c.OutOrStdout(), format, "table", "day", "files", "rows", "bytes")
	for _, line := range report.Lines {
		out.Row(line.Table, line.Day, line.Files, line.Rows, line.Bytes)
	}
	return out.Close()
}

func archiveCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "archive LAKE",
		Short: "Copy finished ingest days into a Hive archive, and summarise them",
		Long: `Copy each finished ingest day into a Hive archive, and build its summaries.
It adds only what the archive lacks, so it is safe to run again.`,
		Example: "  lakehouse archive s3://hot/otel --to s3://cold/otel --analytics",
		Args:    cobra.ExactArgs(1),
	}
	format, workspace := formatFlag(c), workspaceFlag(c)
	to := c.Flags().String("to", "", "where the archive lies (default: in the lake itself)")
	date := c.Flags().String("date", "", "only this UTC ingest day, even if it is not finished")
	analytics := c.Flags().Bool("analytics", false, "also build the g_analytics tables")
	c.RunE = func(c *cobra.Command, arguments []string) (err error) {
		job := archive.Job{
			Workspace: *workspace, Analytics: *analytics, Last: vector.DayOf(time.Now()) - 1,
			FileSize: int64(settings.Default().Upkeep.TargetFileSize),
			Progress: func(table string, day vector.Day) { note(c, "%s: %s", table, day) },
		}
		if *date != "" {
			job.First, err = vector.ParseDay(*date)
			if err != nil {
				return misuse("--date must be YYYY-MM-DD, not %q", *date)
			}
			job.Last = job.First
		}
		job.From, err = opener(c).Open(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		job.To, err = lakes.OpenStore(c.Context(), cmp.Or(*to, arguments[0]))
		if err != nil {
			return err
		}
		report, err := job.Run(c.Context())
		return errors.Join(err, printReport(c, *format, report))
	}
	return c
}
