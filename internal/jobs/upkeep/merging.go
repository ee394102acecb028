package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

const (
	// maxFailedMerges ends a compaction in which nothing seems to work.
	maxFailedMerges = 5
	// gatherTime is how long a finished merge waits for others to share its commit. Meanwhile it may be overtaken.
	gatherTime = time.Minute
)

// runMerges makes merges one after another, and commits many at once. It returns those that have landed.
// A merge that fails, or is overtaken, stops no other. Progress is told the bytes that were read, of these merges.
func runMerges(
	ctx context.Context, t table.Versioned, from *table.Snapshot, merges []merge, progress table.Progress,
) (landed []table.Staged, _ error) {
	if len(merges) == 0 {
		return nil, nil
	}
	// The merges have a goroutine of their own, so that a slow one cannot let the finished ones grow stale.
	staging, stop := context.WithCancel(ctx)
	defer stop()
	finished, merger := make(chan table.Staged), t.Fork()
	var mergeErr, commitErr error
	go func() {
		defer close(finished)
		mergeErr = stageEach(staging, merger, from, merges, progress, finished)
	}()
	for batch := gather(finished); len(batch) > 0; batch = gather(finished) {
		chance.Yield(ctx, "commit "+batch[0].Output.Key)
		refusals, err := t.CommitStaged(ctx, batch)
		for i, refusal := range refusals {
			if refusal == nil {
				landed = append(landed, batch[i])
			} else if !errors.Is(refusal, table.ErrOvertaken) {
				commitErr = cmp.Or(commitErr, refusal)
			}
		}
		if commitErr = cmp.Or(commitErr, err); err != nil && refusals == nil {
			stop()
		}
	}
	return landed, cmp.Or(errors.Join(mergeErr, commitErr), ctx.Err())
}

func stageEach(
	ctx context.Context, t table.Versioned, from *table.Snapshot, merges []merge, progress table.Progress,
	finished chan<- table.Staged,
) error {
	var faults []error
	var done int64
	total := table.SizeOf(inputsOf(merges))
	for _, m := range merges {
		chance.Yield(ctx, "merge "+m.inputs[0].Key)
		staged, err := t.Stage(ctx, table.Rewrite{
			From: from, Inputs: m.inputs, Edit: attribute.FillMissing(from), Tier: m.tier, Join: m.join,
			Progress: func(read, _ int64) { progress.Tell(done+read, total) },
		})
		done += table.SizeOf(m.inputs)
		if err == nil {
			finished <- staged
		} else if !errors.Is(err, table.ErrOvertaken) && ctx.Err() == nil {
			faults = append(faults, err)
		}
		if ctx.Err() != nil || len(faults) == maxFailedMerges {
			break
		}
	}
	return errors.Join(faults...)
}

// gather returns the merges for the next commit, or none once the channel is closed and empty.
func gather(finished <-chan table.Staged) (batch []table.Staged) {
	var due <-chan time.Time
	for inputs := 0; inputs < maxInputs; {
		select {
		case staged, isOpen := <-finished:
			if !isOpen {
				return batch
			}
			if batch == nil {
				due = time.After(gatherTime)
			}
			batch, inputs = append(batch, staged), inputs+len(staged.Inputs)
		case <-due:
			return batch
		}
	}
	return batch
}

func inputsOf(merges []merge) (inputs []table.File) {
	for _, m := range merges {
		inputs = append(inputs, m.inputs...)
	}
	return inputs
}

func anyPartial(merges []merge) bool {
	return slices.ContainsFunc(merges, func(m merge) bool { return m.partial })
}
