package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/erasure"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

type deleteFlags struct {
	config             configFlags
	match              matchFlags
	where, table       string
	dryRun, purge, yes bool
	format             *render.Format
	cache              *scanner.Cache
}

func deleteCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "delete LAKE (--attr KEY=VALUE... | --grep TEXT | --where SQL)",
		Short: "Erase rows from the lake, its archive and its replicas",
		Long: `Erase rows from every table of the lake and its Iceberg mirror. With --config, also
erase them from the archive and each replica, and build the summaries anew. It shows
the counts and asks first. Collectors may keep running. If it is stopped, run it again.

--attr matches at any level, in events, links and exemplars too. A row must have each
key that is given, with one of that key's values. --grep matches any part of any text
of a row: its body, and every key and value at any level and depth.

A table on which the condition cannot be judged is named and left as it is, and so is
a set-aside request or a damaged journal segment that holds the value. The exit status
is then 1.

Without --purge, a Delta table's earlier versions keep the rows until they expire.`,
		Example: `  lakehouse delete s3://bucket/otel --attr user.id=42 --config collector.yaml --purge
  lakehouse delete ./lake --grep ada@example.com --dry-run
  lakehouse delete ./lake --table logs --where "otel_body like '%password=%'" --dry-run`,
		Args: cobra.ExactArgs(1),
	}
	f := deleteFlags{format: formatFlag(c), cache: cacheFlags(c)}
	c.Flags().Lookup("cache-dir").Usage = "the cache that --purge empties (default: that of query)"
	_ = c.Flags().MarkHidden("cache-size")
	f.config.addTo(c, "a collector's config, whose archive, replicas, catalog and journal are covered too")
	f.match.addTo(c, "erase the rows")
	c.Flags().StringVar(&f.where, "where", "", "erase the rows for which this SQL condition holds")
	c.Flags().StringVar(&f.table, "table", "", "only this table, and its copies")
	c.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the counts, and change nothing")
	c.Flags().BoolVar(&f.purge, "purge", false,
		"also delete the tables' earlier versions and this machine's cache; time travel then begins here")
	c.Flags().BoolVar(&f.yes, "yes", false, "do not ask")
	c.MarkFlagsOneRequired("attr", "grep", "where")
	c.MarkFlagsMutuallyExclusive("attr", "where")
	c.MarkFlagsMutuallyExclusive("grep", "where")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if err := f.check(c); err != nil {
			return err
		}
		job, err := f.newJob(c, arguments[0])
		if err != nil {
			return err
		}
		if f.where != "" {
			condition, err := erasure.OpenSQL(c.Context(), job.Lake, f.where)
			if err != nil {
				return err
			}
			defer condition.Close()
			job.Condition = condition
		}
		return f.erase(c, job)
	}
	return c
}

// check refuses what is empty, since that is more often a shell's variable that was not set.
func (f *deleteFlags) check(c *cobra.Command) error {
	for _, name := range []string{"where", "table", "config"} {
		if flag := c.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return misuse("--%s is empty", name)
		}
	}
	return nil
}

func (f *deleteFlags) newJob(c *cobra.Command, url string) (job erase.Job, err error) {
	ctx := c.Context()
	condition, err := f.match.condition()
	if err != nil {
		return job, err
	}
	job = erase.Job{Condition: erase.Values(condition), Table: f.table, Purge: f.purge}
	job.Lake, err = opener(c).Open(ctx, url)
	if err != nil || f.config.file == "" {
		return job, err
	}
	lake, declared, err := f.config.loadColumns(ctx)
	if err != nil {
		return job, err
	}
	job.Declared = declared
	if err := erasure.Cover(ctx, &job, url, lake); err != nil {
		return job, fmt.Errorf("%s: %w", f.config.file, err)
	}
	return job, nil
}

// erase counts, asks and runs.
func (f *deleteFlags) erase(c *cobra.Command, job erase.Job) error {
	ctx, finishStep := c.Context(), func() {}
	finish := func() { finishStep() }
	job.Progress = func(step string) (tell table.Progress) {
		finish()
		tell, finishStep = progress(c, step)
		return tell
	}
	job.Warn = func(text string) {
		finish()
		note(c, "%s", text)
	}
	counted, err := job.Count(ctx)
	finish()
	if err != nil {
		return unlessStopped(ctx, err)
	}
	if f.dryRun {
		err := printCounts(c.OutOrStdout(), *f.format, counted, rowsFound)
		note(c, "Found %s. Nothing was changed.", describeRows(counted, rowsFound))
		return errors.Join(err, counted.Err(), f.noteMentions(c, counted, finish))
	}
	if !slices.ContainsFunc(counted.Targets, func(t *erase.Target) bool { return t.Err == nil || t.Found.Files > 0 }) {
		return cmp.Or(counted.Err(), errors.New("there is no table to delete from"))
	}
	if err := f.confirm(c, counted); err != nil {
		return err
	}
	err = unlessStopped(ctx, counted.Run(ctx))
	finish()
	if f.purge {
		err = errors.Join(err, f.cache.Clear())
	}
	if counted.RecordURL == "" {
		return err
	}
	err = errors.Join(err, printCounts(c.OutOrStdout(), *f.format, counted, rowsErased))
	note(c, "Deleted %s. The record is %s", describeRows(counted, rowsErased), counted.RecordURL)
	if ctx.Err() != nil {
		return err
	}
	f.noteWhatIsLeft(c, counted)
	return errors.Join(err, f.noteMentions(c, counted, finish))
}
