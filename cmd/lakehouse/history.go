package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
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
		lake, names := arguments[0], arguments[1:]
		return opener(c).EachRef(c.Context(), lake, names, func(root store.Store, ref table.Ref) error {
			t, isVersioned := laketable.New(root, ref, 0).(table.Versioned)
			if !isVersioned {
				return fmt.Errorf("%s is an archive, which has no commits; its jobs are in audit_logs", ref.Name)
			}
			out := render.NewPrinter(c.OutOrStdout(), *format, "version", "timestamp", "operation",
				"files_added", "files_removed", "rows_added", "bytes_added", "engine")
			shown := 0
			for commit, err := range t.History(c.Context()) {
				if err != nil {
					return err
				}
				out.Row(commit.Version, commit.Time, commit.Operation,
					commit.FilesAdded, commit.FilesRemoved, commit.RowsAdded, commit.BytesAdded, commit.Engine)
				shown++
				if shown == *limit {
					break
				}
			}
			return out.Close()
		})
	}
	return c
}
