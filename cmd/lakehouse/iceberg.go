package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func icebergCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "iceberg LAKE [TABLE...]",
		Short: "Give each Delta table an Iceberg mirror over the same files, or bring it level",
		Long: `Give each Delta table an Iceberg mirror over the same files, or bring it level.
No file is rewritten, unless it has a deletion vector. Collectors may keep running.

Files from before the mirror have no field ids, which Snowflake and BigQuery need.
--rewrite writes those files anew.

--unregister takes the tables out of the config's catalog instead, and deletes no data.
Never use an engine's DROP TABLE for that: in many engines it deletes the data files.`,
		Example: "  lakehouse iceberg s3://bucket/otel --config collector.yaml",
		Args:    cobra.MinimumNArgs(1),
	}
	var config configFlags
	format := formatFlag(c)
	config.addTo(c, "a collector's config, in whose Iceberg catalog the tables are registered")
	rewrite := c.Flags().Bool("rewrite", false, "write anew the files that have no field ids")
	unregister := c.Flags().Bool("unregister", false, "take the tables out of the catalog, and keep their files")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		ctx := c.Context()
		if *unregister && (*rewrite || config.file == "") {
			return misuse("--unregister needs --config, which names the catalog, and cannot go with --rewrite")
		}
		lake, _, err := config.load(ctx)
		if err != nil {
			return err
		}
		lake.URL, lake.Ack = arguments[0], "commit" // It needs no journal.
		if err := service.Check(lake); err != nil && config.file != "" {
			return err
		}
		if *unregister {
			return unregisterMirrors(c, lake, arguments[1:], *format)
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", "delta_version", "metadata")
		catalog, mirrored := service.NewCatalog(lake), 0
		err = opener(c).EachRef(ctx, lake.URL, arguments[1:], func(root store.Store, ref table.Ref) error {
			if !mirrors.Possible(root, ref) {
				if len(arguments) == 1 {
					return nil
				}
				return fmt.Errorf("%s is an archive, and only a Delta table can have an Iceberg mirror", ref.Name)
			}
			status, err := publishMirror(c, service.NewMirror(lake.URL, root, ref.Folder), ref.Name, *rewrite, catalog)
			if status.Metadata != "" {
				out.Row(ref.Name, status.DeltaVersion, status.Metadata)
				mirrored++
			}
			return lakes.InTable(ref, err)
		})
		if mirrored == 0 {
			return errors.Join(errors.New("no Delta table was mirrored"), err)
		}
		return errors.Join(err, out.Close())
	}
	return c
}

// publishMirror shows the progress of --rewrite.
func publishMirror(
	c *cobra.Command, mirror *iceberg.Mirror, name string, rewrite bool, catalog *iceberg.Catalog,
) (iceberg.Status, error) {
	if !rewrite {
		return mirrors.Publish(c.Context(), mirror, catalog, nil)
	}
	return mirrors.Publish(c.Context(), mirror, catalog, func() error {
		tell, finish := progress(c, name)
		count, err := mirror.RewriteOldFiles(c.Context(), tell)
		finish()
		note(c, "%s: %s rewritten.", name, english.Plural(count, "file was", "files were"))
		return err
	})
}
