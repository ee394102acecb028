package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func observeCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "observe LAKE TABLE_URL...",
		Short: "Take Delta tables' logs into rawactions, commitinfosnapshots and actionsnapshots",
		Long: `Take what is new in Delta tables' logs into three tables of the lake. The watched
tables are only read. In a URL, * stands for any part of a folder's name; self
stands for the lake's own tables.`,
		Example: "  lakehouse observe ./lake self 's3://warehouse/sales/*'",
		Args:    cobra.MinimumNArgs(2),
	}
	var options observe.Options
	format := formatFlag(c)
	c.Flags().BoolVar(&options.NoSnapshots, "no-snapshots", false, "leave actionsnapshots out")
	c.Flags().Int64Var(&options.SnapshotVersions, "snapshot-versions", 0,
		"take snapshots of only this many newest versions")
	c.RunE = func(c *cobra.Command, arguments []string) (err error) {
		options.Watch, options.Notice = arguments[1:], func(text string) { note(c, "%s", text) }
		options.Lake, err = lakes.OpenStore(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		results, err := observe.New(options).Run(c.Context())
		if len(results) == 0 && err == nil {
			return errors.New("no Delta table matches")
		}
		for _, name := range observe.Tables {
			err = errors.Join(err, mirrors.Update(c.Context(), options.Lake, table.Delta.Ref(name)))
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, "path", "new_commits")
		for _, result := range results {
			out.Row(result.Path, result.Commits)
		}
		return errors.Join(err, out.Close())
	}
	return c
}
