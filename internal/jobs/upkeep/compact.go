// Package upkeep keeps tables small and quick to read: it compacts, drops old days, verifies
// and repairs. Any number of processes may do so at once, beside the writers.
package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// Outcome counts what a job did.
type Outcome struct {
	Removed, Added           int // files
	RemovedBytes, AddedBytes int64
}

// Compact merges small files, one merge at a time. A merge that fails stops no other.
// Where files are too many for one merge, it merges them in parts, and then merges the parts.
func Compact(ctx context.Context, t table.Versioned, policy Policy, progress table.Progress) (Outcome, error) {
	if policy.Index {
		if err := addSeriesColumn(ctx, t); err != nil {
			return Outcome{}, err
		}
	}
	from, err := t.Snapshot(ctx, table.View{ForChange: true})
	if err != nil {
		return Outcome{}, unlessEmpty(err)
	}
	return compactFrom(ctx, t, from, policy, progress)
}

func compactFrom(
	ctx context.Context, t table.Versioned, from *table.Snapshot, policy Policy, progress table.Progress,
) (Outcome, error) {
	c := compaction{table: t, progress: progress, outputs: map[string]bool{}}
	for {
		again, err := c.pass(ctx, from, policy)
		if !again || err != nil {
			return c.outcome, err
		}
		if from, err = t.Snapshot(ctx, table.View{ForChange: true}); err != nil {
			return c.outcome, unlessEmpty(err)
		}
	}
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
	table    table.Versioned
	progress table.Progress
	done     int64           // the bytes of the earlier passes
	outputs  map[string]bool // by key
	outcome  Outcome
}

// pass plans the merges and runs them. It reports whether any was partial.
func (c *compaction) pass(ctx context.Context, from *table.Snapshot, policy Policy) (again bool, _ error) {
	merges := policy.plan(from, time.Now())
	chance.Shuffle(ctx, merges) // Collectors that share a table then mostly work on different files.
	landed, err := runMerges(ctx, c.table, from, merges, func(read, total int64) {
		c.progress.Tell(c.done+read, c.done+total)
	})
	c.done += table.SizeOf(inputsOf(merges))
	for _, m := range landed {
		c.count(m)
	}
	return anyPartial(merges), err
}

// count adds a merge to the outcome. A file that one pass made and the next merged is left out.
func (c *compaction) count(m table.Staged) {
	for _, f := range m.Inputs {
		if c.outputs[f.Key] {
			c.outcome.Added--
			c.outcome.AddedBytes -= f.Size
		} else {
			c.outcome.Removed++
			c.outcome.RemovedBytes += f.Size
		}
	}
	c.outputs[m.Output.Key] = true
	c.outcome.Added++
	c.outcome.AddedBytes += m.Output.Size
}

// unlessEmpty drops the error of a table that has no commits yet, and so needs no upkeep.
func unlessEmpty(err error) error {
	if errors.Is(err, table.ErrEmpty) {
		return nil
	}
	return err
}
