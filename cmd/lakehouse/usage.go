package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/usage"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

func usageCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "usage LAKE [TABLE...]",
		Short: "Show what the stored bytes are spent on",
		Long: `Show the stored, compressed bytes and the rows of each table, day, column, service
or attribute, largest first, with each one's share of the live bytes.

By table, it also shows what waits for a vacuum and until when, and the size of the
log. By attribute, it counts distinct values. Services and attributes are estimated,
in a large table from a sample; margin is how far that may put the bytes off.`,
		Example: `  lakehouse usage s3://bucket/otel
  lakehouse usage s3://bucket/otel logs --by attribute --since 7d`,
		Args: cobra.MinimumNArgs(1),
	}
	var config configFlags
	format, period := formatFlag(c), periodFlags(c)
	config.addTo(c, "a collector's config, whose upkeep.vacuum_after tells how long files wait")
	by := c.Flags().String("by", string(usage.Table), "table, day, column, service or attribute")
	completeWith(c, "by", "table", "day", "column", "service", "attribute")
	sample := c.Flags().Int64("sample", usage.DefaultSampleRows,
		"about how many rows to read of each table; 0 reads all")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		options := usage.Options{By: usage.By(strings.ToLower(*by)), Period: *period, SampleRows: *sample}
		if !slices.Contains(usage.Ways, options.By) {
			return misuse("--by must be table, day, column, service or attribute, not %q", *by)
		}
		if *sample < 0 {
			return misuse("--sample cannot be negative; 0 reads all rows")
		}
		lake, _, err := config.load(c.Context())
		if err != nil {
			return err
		}
		a := account{command: c, options: options, vacuumAfter: lake.Upkeep.VacuumAfter}
		err = opener(c).EachSnapshot(c.Context(), arguments[0], arguments[1:], a.add)
		if err != nil && len(a.lines) == 0 {
			return err
		}
		err = errors.Join(err, a.print(*format))
		if err == nil && options.By == usage.Table && len(arguments) == 1 && *period == (table.Period{}) {
			err = a.noteTotal()
		}
		return err
	}
	return c
}

// account collects the usage of a lake's tables.
type account struct {
	command     *cobra.Command
	options     usage.Options
	vacuumAfter time.Duration

	root      store.Store
	tables    []table.Ref
	lines     []accountLine
	liveBytes int64
}

type accountLine struct {
	usage.Line
	table string
	// These are set only by table.
	files int
	table.Footprint
}

func (a *account) add(root store.Store, t *table.Snapshot) error {
	ctx, options := a.command.Context(), a.options
	tell, finish := progress(a.command, t.Name)
	options.Progress = tell
	report, err := usage.Measure(ctx, t, options)
	finish()
	var footprint table.Footprint
	if err == nil && options.By == usage.Table {
		footprint, err = laketable.New(root, t.Ref, 0).Footprint(ctx, a.vacuumAfter)
	}
	if err != nil {
		return lakes.InTable(t.Ref, err)
	}
	if report.SampledGroups > 0 {
		note(a.command, "%s: estimated from %d of %d row groups, drawn by size. "+
			"Each margin holds with 95%% confidence, and what is rare may be missing. --sample 0 reads all.",
			t.Name, report.SampledGroups, report.Groups)
	}
	a.root, a.tables, a.liveBytes = root, append(a.tables, t.Ref), a.liveBytes+report.Total.Bytes
	for _, line := range report.Lines {
		a.lines = append(a.lines, accountLine{line, t.Name, report.Files, footprint})
	}
	return nil
}

// furtherColumns follow the table, the name, the rows, the bytes and the share.
var furtherColumns = map[usage.By][]string{
	usage.Table:     {"files", "vacuum_bytes", "vacuum_until", "log_bytes", "iceberg_bytes", "other_bytes"},
	usage.Service:   {"margin"},
	usage.Attribute: {"margin", "distinct"},
}

func (a *account) print(format render.Format) error {
	by := a.options.By
	columns := append(slices.Compact([]string{"table", string(by), "rows", "bytes", "share"}), furtherColumns[by]...)
	out := render.NewPrinter(a.command.OutOrStdout(), format, columns...)
	slices.SortStableFunc(a.lines, func(a, b accountLine) int { return cmp.Compare(b.Bytes, a.Bytes) })
	for _, l := range a.lines {
		cells := map[string]any{
			string(by): nullIfEmpty(l.Name), "table": l.table, "rows": l.Rows, "bytes": l.Bytes,
			"share": shareCell(format, l.Bytes, a.liveBytes), "margin": l.Margin, "distinct": l.Distinct,
			"files": l.files, "log_bytes": l.Log, "iceberg_bytes": l.Mirror, "other_bytes": l.Other,
			"vacuum_bytes": l.Waiting, "vacuum_until": nullUnless(l.Waiting > 0, l.WaitingUntil.Truncate(time.Second)),
		}
		row := make([]any, len(columns))
		for i, column := range columns {
			row[i] = cells[column]
		}
		out.Row(row...)
	}
	return out.Close()
}

// shareCell is a percentage for people, and a fraction for programs.
func shareCell(format render.Format, part, whole int64) any {
	share := float64(part) / float64(max(whole, 1))
	if format == render.Table {
		return fmt.Sprintf("%5.1f%%", 100*share)
	}
	return math.Round(share*1e6) / 1e6
}

// noteTotal gives the figure that a bucket's bill shows.
func (a *account) noteTotal() error {
	if a.root == nil {
		return nil
	}
	other, err := usage.BesideTables(a.command.Context(), a.root, a.tables)
	if err != nil {
		return err
	}
	var waiting, logs int64
	for _, l := range a.lines {
		waiting, logs, other = waiting+l.Waiting, logs+l.Log+l.Mirror, other+l.Other
	}
	size := func(n int64) string { return humanize.Bytes(uint64(n)) }
	note(a.command, "The lake holds %s: %s live, %s waiting for a vacuum, %s of logs and Iceberg metadata, "+
		"and %s of other files.",
		size(a.liveBytes+waiting+logs+other), size(a.liveBytes), size(waiting), size(logs), size(other))
	return nil
}
