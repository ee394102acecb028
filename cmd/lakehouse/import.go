package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/inputs"
	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func importCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "import LAKE FILE...",
		Short: "Add files of OTLP to the lake, once",
		Long: `Add what the file and S3 exporters, or other programs, wrote: OTLP JSON, JSON lines
or protobuf, framed or bare, plain, gzip or zstd. FILE may be a folder, a bucket's
URL, or - for standard input. One message may have up to 64 MiB. Whatever cannot be
stored is named with its line.

Importing a file again adds nothing. One that has grown, was mended, or was
interrupted adds only the rest. Several imports may run at once.

Records that are older than the config's retention are left out, since the collector
would drop them at once. A later import with a longer retention adds them.`,
		Example: `  lakehouse import ./lake exports/
  lakehouse import ./lake s3://bucket/exports/year=2026
  zcat old.jsonl.gz | lakehouse import s3://bucket/otel - --config collector.yaml`,
		Args: cobra.MinimumNArgs(2),
	}
	var config configFlags
	var signal signalFlag
	format := formatFlag(c)
	config.addTo(c, "a collector's config, whose format, schema and tables apply")
	signal.addTo(c)
	stream := c.Flags().String("stream", "", "the project/source that the requests count as coming from")
	ignoreRetention := c.Flags().Bool("ignore-retention", false,
		"also store the records that are older than the retention, such as for the archive")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		ctx := c.Context()
		lake, _, err := config.load(ctx)
		if err != nil {
			return err
		}
		root, err := lakes.OpenStore(ctx, arguments[0])
		if err != nil {
			return err
		}
		lake.URL, lake.Ack = arguments[0], "commit" // An import keeps no journal.
		files, err := listFiles(ctx, arguments[1:])
		if err := errors.Join(err, service.Check(lake)); err != nil {
			return err
		}
		tables, err := service.BuildTables(lake)
		if err != nil {
			return err
		}
		importer := backfill.New(ctx, root, service.ImportTargets(lake, tables, root), noteProblems(c))
		importer.Signal, importer.Stream = signal.signal, request.ParseStream(*stream)
		importer.LeftOut = func(file string, line int, what string) { note(c, "%s:%d: %s", file, line, what) }
		importer.IgnoreRetention, importer.Expiring = *ignoreRetention, noteExpiring(c)
		err = importFiles(c, importer, files)
		err = errors.Join(err, mirrors.UpdateConfigured(ctx, root, lake))
		out, imported := render.NewPrinter(c.OutOrStdout(), *format, "table", "rows"), importer.Imported()
		for _, table := range slices.Sorted(maps.Keys(imported)) {
			out.Row(table, imported[table])
		}
		return errors.Join(err, out.Close())
	}
	return c
}

func listFiles(ctx context.Context, arguments []string) ([]inputs.Input, error) {
	var names []string
	for _, argument := range arguments {
		names = append(names, expandHome(argument))
	}
	return inputs.List(ctx, names)
}

// noteExpiring names each table once.
func noteExpiring(c *cobra.Command) func(table string, retention time.Duration) {
	named := map[string]bool{}
	return func(table string, retention time.Duration) {
		if !named[table] {
			named[table] = true
			note(c, "table %s: leaving out the records that are older than its retention of %s", table, retention)
		}
	}
}

func importFiles(c *cobra.Command, importer *backfill.Importer, files []inputs.Input) error {
	tell, finish := progress(c, "importing")
	outcomes, err := inputs.Import(c.Context(), importer, files, c.InOrStdin(), tell)
	finish()
	if err != nil {
		return fmt.Errorf("%w\n  The import stopped. Run it again to go on from the last commit", err)
	}
	var faults []error
	var sum backfill.Outcome
	for _, outcome := range outcomes {
		fault := outcome.Fault
		if errors.As(fault, new(*backfill.BrokenError)) {
			fault = fmt.Errorf("%w\n  %s. Mend it and import again: nothing will be doubled",
				fault, whatIsStored(outcome))
		}
		faults = append(faults, fault)
		sum.Stored += outcome.Stored
		sum.Known += outcome.Known
		sum.Ignored += outcome.Ignored
		sum.Expired += outcome.Expired
		sum.ExpiredRecords += outcome.ExpiredRecords
	}
	note(c, "Messages: %d stored, %d imported before, %d empty or for no table.", sum.Stored, sum.Known, sum.Ignored)
	if sum.ExpiredRecords > 0 {
		note(c, "Older than the retention, and not stored: %s, among them %s. Keep the files. "+
			"To store these, import again with a longer retention, or with --ignore-retention.",
			english.Plural(int(sum.ExpiredRecords), "record", ""),
			english.Plural(int(sum.Expired), "whole message", ""))
	}
	return errors.Join(faults...)
}

func whatIsStored(before backfill.Outcome) string {
	switch stored := before.Stored + before.Known; stored {
	case 0:
		return "Nothing of this file is stored"
	case 1:
		return "The message before it is stored; it and the rest of the file are not"
	default:
		return fmt.Sprintf("The %d messages before it are stored; it and the rest of the file are not", stored)
	}
}
