package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const dialectNames = "spark, databricks, athena, trino, duckdb, snowflake or bigquery"

func ddlCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "ddl LAKE",
		Short:   "Print the statements that register the tables in another engine",
		Example: "  lakehouse ddl s3://bucket/otel --dialect athena",
		Args:    cobra.ExactArgs(1),
	}
	name := c.Flags().String("dialect", ddl.Dialects[0].Name, dialectNames)
	s3a := c.Flags().Bool("s3a", false, "spell S3 as s3a://, which stock Spark needs")
	only := c.Flags().String("only", "", "delta or hive: print only the Delta tables, or only the archives")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		at := slices.IndexFunc(ddl.Dialects, func(d ddl.Dialect) bool { return strings.EqualFold(d.Name, *name) })
		if at < 0 {
			return misuse("unknown dialect %q; use %s", *name, dialectNames)
		}
		dialect, format := ddl.Dialects[at], table.Format(strings.ToLower(*only))
		if format != "" && format != table.Delta && format != table.Hive {
			return misuse("unknown format %q; give --only delta or --only hive", *only)
		}
		location, _ := store.Parse(arguments[0]) // EachSnapshot reports a wrong one.
		options := ddl.Options{S3A: *s3a, AzureAccount: location.AzureAccount()}
		printed := map[table.Format]bool{}
		err := opener(c).EachSnapshot(c.Context(), arguments[0], nil, func(root store.Store, t *table.Snapshot) error {
			if format != "" && t.Format != format {
				return nil
			}
			if t.FileColumns().NumFields() == 0 {
				return nil // An archive's columns go with its last file.
			}
			if dialect.ReadsMirror && !mirrors.Possible(root, t.Ref) {
				note(c, "%s is left out: it is an archive, and has no Iceberg mirror.", t.Name)
				return nil
			}
			if dialect.ReadsMirror {
				status, err := iceberg.New(root, t.Ref).Status(c.Context())
				if err != nil {
					return lakes.InTable(t.Ref, err)
				}
				options.Mirror = status.Metadata
				warnOfOldFiles(c, t)
			}
			printed[t.Format] = true
			_, err := fmt.Fprintln(c.OutOrStdout(), dialect.Statements(t, options))
			return err
		})
		if err == nil && len(printed) == 0 {
			note(c, "There is no table to register in %s.", location)
		}
		if dialect.Name == "trino" && printed[table.Delta] && printed[table.Hive] {
			note(c, "Trino needs a catalog for each format. Run the statements of --only delta in a Delta Lake "+
				"catalog, and those of --only hive in a Hive catalog.")
		}
		return err
	}
	return c
}

func warnOfOldFiles(c *cobra.Command, t *table.Snapshot) {
	old := table.Select(t.Files, func(f table.File) bool { return !f.ForIceberg })
	if len(old) > 0 {
		note(c, "%s: %s may lack the field ids that this engine needs; run lakehouse iceberg --rewrite.",
			t.Name, english.Plural(len(old), "file", ""))
	}
}
