package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/promote"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func promoteCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "promote LAKE [TABLE...] --config FILE",
		Short: "Fill newly promoted columns in the rows that were stored without them",
		Long: `Fill the config's promoted columns in the rows that were stored without them. Each
value comes from the row's attributes, and is converted as ingest would. Nothing else
in a row changes. Collectors may keep running. If it is stopped, run it again.`,
		Example: "  lakehouse promote s3://bucket/otel --config collector.yaml --since 30d",
		Args:    cobra.MinimumNArgs(1),
	}
	var config configFlags
	format, period := formatFlag(c), periodFlags(c)
	config.addTo(c, "the collector's config, which names the promoted columns")
	_ = c.MarkFlagRequired("config")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		ctx := c.Context()
		lake, declared, err := config.loadColumns(ctx)
		if err != nil {
			return err
		}
		maps.DeleteFunc(declared, func(_ string, s *arrow.Schema) bool {
			return rows.PromotedColumns(s).NumFields() == 0
		})
		if len(declared) == 0 {
			return fmt.Errorf("%s promotes no attribute; list them under promote", config.file)
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", "columns", "files", "rows", "bytes")
		filled := false
		names := arguments[1:]
		err = opener(c).EachRef(ctx, arguments[0], names, func(root store.Store, ref table.Ref) error {
			if declared[ref.Folder] == nil && len(names) == 0 {
				return nil
			}
			if declared[ref.Folder] == nil {
				return fmt.Errorf("%s promotes no attribute in table %s", config.file, ref.Name)
			}
			tell, finish := progress(c, ref.Name)
			defer finish()
			done, err := promote.Job{Columns: declared[ref.Folder], Period: *period, Progress: tell}.Run(ctx, root, ref)
			out.Row(ref.Name, namesOf(rows.PromotedColumns(declared[ref.Folder])), done.Files, done.Rows, done.Bytes)
			filled = true
			if ctx.Err() == nil {
				err = errors.Join(err, mirrors.Update(ctx, root, ref))
			}
			return lakes.InTable(ref, unlessStopped(ctx, err))
		})
		if !filled {
			return cmp.Or(err, fmt.Errorf("%s promotes attributes in no table that the lake has", config.file))
		}
		if lake.Archive.HasValue() && isElsewhere(lake.Archive.Get().URL, arguments[0]) {
			note(c, "The archive was left as it is. To fill it too, run this again with archive.url as the lake.")
		}
		return errors.Join(err, out.Close())
	}
	return c
}

// isElsewhere reports whether an archive's URL, which is empty for one inside the lake, leads out of a lake.
func isElsewhere(archiveURL, lakeURL string) bool {
	archive, archiveErr := store.Parse(archiveURL)
	lake, lakeErr := store.Parse(lakeURL)
	return archiveURL != "" && archiveErr == nil && lakeErr == nil && archive != lake
}

func namesOf(columns *arrow.Schema) string {
	var names []string
	for _, column := range columns.Fields() {
		names = append(names, column.Name)
	}
	return strings.Join(names, " ")
}
