// Package upkeep keeps tables small and quick to read: it compacts, drops old days, verifies
// and repairs. Any number of processes may do so at once, beside the writers.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// Outcome counts what a job did.
type Outcome struct {
	Removed, Added           int // files
	RemovedBytes, AddedBytes int64
}

// maxFailedMerges ends a compaction in which nothing seems to work.
const maxFailedMerges = 5

// Compact merges small files, one merge at a time. A merge that fails stops no other.
// Where files are too many for one merge, it merges them in parts, and then merges the parts.
func Compact(ctx context.Context, t table.Versioned, policy Policy, progress table.Progress) (Outcome, error) {
	c := compaction{table: t, progress: progress, outputs: map[string]bool{}}
	var err error
	if policy.Index {
		err = addSeriesColumn(ctx, t)
	}
	for again := true; again && err == nil; {
		again, err = c.pass(ctx, policy)
	}
	return c.outcome, err
}

// addSeriesColumn readies a table of metrics that no collector has written since the column was new.
func addSeriesColumn(ctx context.Context, t table.Versioned) error {
	s, err := t.Snapshot(ctx, table.View{ForChange: true})
	if err != nil || !seriesid.LacksColumn(s.Schema) {
		return unlessEmpty(err)
	}
	return t.AddColumns(ctx, arrow.NewSchema([]arrow.Field{rows.SeriesField()}, nil))
}

type compaction struct {
	table       table.Table
	progress    table.Progress
	done, total int64
	outputs     map[string]bool // by key
	outcome     Outcome
}

// pass plans the merges and runs them. It reports whether any was partial.
func (c *compaction) pass(ctx context.Context, policy Policy) (again bool, _ error) {
	from, err := c.table.Snapshot(ctx, table.View{ForChange: true})
	if err != nil {
		return false, unlessEmpty(err)
	}
	merges := policy.plan(from, time.Now())
	chance.Shuffle(ctx, merges) // Collectors that share a table then mostly work on different files.
	for _, m := range merges {
		c.total += table.SizeOf(m.inputs)
		again = again || m.partial
	}
	var faults []error
	for _, m := range merges {
		progress := func(read, _ int64) { c.progress.Tell(c.done+read, c.total) }
		rewrite := table.Rewrite{
			From: from, Inputs: m.inputs, Edit: attribute.FillMissing(from),
			Tier: m.tier, Join: m.join, Progress: progress,
		}
		output, err := c.table.Rewrite(ctx, rewrite)
		c.done += table.SizeOf(m.inputs)
		if err == nil {
			c.count(m, output)
		} else if !errors.Is(err, table.ErrOvertaken) {
			faults = append(faults, err)
		}
		if ctx.Err() != nil || len(faults) == maxFailedMerges {
			return false, cmp.Or(errors.Join(faults...), ctx.Err())
		}
	}
	return again, errors.Join(faults...)
}

// count adds a merge to the outcome. A file that one pass made and the next merged is left out.
func (c *compaction) count(m merge, output table.File) {
	for _, f := range m.inputs {
		if c.outputs[f.Key] {
			c.outcome.Added--
			c.outcome.AddedBytes -= f.Size
		} else {
			c.outcome.Removed++
			c.outcome.RemovedBytes += f.Size
		}
	}
	c.outputs[output.Key] = true
	c.outcome.Added++
	c.outcome.AddedBytes += output.Size
}

// unlessEmpty drops the error of a table that has no commits yet, and so needs no upkeep.
func unlessEmpty(err error) error {
	if errors.Is(err, table.ErrEmpty) {
		return nil
	}
	return err
}
