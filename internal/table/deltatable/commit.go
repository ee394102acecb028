package deltatable

import (
	"context"
	"errors"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// exchange is a Commit that may put a file in the place of those that it removes.
type exchange struct {
	table.Commit
	// rewrite, if set, is why those files go. They must then all still be live.
	rewrite     *table.Rewrite
	replacement *table.File // has their rows, unless none is left
	began       time.Time   // when its upload did
}

func (t *deltaTable) Commit(ctx context.Context, commit table.Commit) error {
	return t.commit(ctx, exchange{Commit: commit})
}

func (t *deltaTable) commit(ctx context.Context, commit exchange) error {
	var attempted bool
	_, err := t.log.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) {
		change, err := t.plan(commit)
		attempted = attempted || change != nil
		return change, err
	})
	// An attempt may land later, unless another writer has since taken its version.
	mayLand := attempted && !errors.Is(err, table.ErrOvertaken)
	if err != nil && commit.replacement != nil && !mayLand && !t.mayHaveBeenRemoved(ctx, *commit.replacement) {
		_ = t.log.Store.Delete(ctx, commit.replacement.Key) // Failing that, a vacuum takes it.
	}
	if err != nil {
		return err
	}
	return t.log.CheckpointIfDue(ctx)
}

// plan returns nil if there is nothing left to do, as when an earlier attempt's answer was lost.
func (t *deltaTable) plan(commit exchange) (*delta.Change, error) {
	live := t.stillLive(commit.Remove...)
	change := &delta.Change{
		Operation: commit.Operation, Parameters: commit.Parameters, Remove: live,
		Metrics: map[string]int64{"numRemovedFiles": int64(len(live))},
	}
	output := commit.replacement
	switch {
	case commit.rewrite == nil && len(live) == 0:
		return nil, nil
	case commit.rewrite == nil:
		return change, nil
	case output != nil && len(t.stillLive(*output)) > 0:
		return nil, nil
	case len(live) < len(commit.Remove):
		return nil, table.ErrOvertaken
	case age(commit.began) > table.MaxPendingAge:
		return nil, table.ErrStale
	}
	change.Rearranges = commit.rewrite.Operation == ""
	change.Metrics["numRemovedBytes"] = table.SizeOf(commit.Remove)
	if commit.rewrite.Operation == table.Delete {
		change.Metrics["numDeletedRows"] = table.DroppedFrom(commit.Remove...)
	}
	if output != nil {
		change.Add = []*delta.Add{addOf(*output)}
		change.Metrics["numAddedFiles"] = 1
		change.Metrics["numAddedBytes"] = output.Size
	}
	return change, nil
}

// stillLive returns those of the files that the log had when it was last read.
func (t *deltaTable) stillLive(files ...table.File) (live []*delta.Add) {
	for _, f := range files {
		if t.log.IsLive(&delta.Add{Path: f.Path, DeletionVector: f.Deletions}) {
			live = append(live, addOf(f))
		}
	}
	return live
}

// mayHaveBeenRemoved reports whether a file has been in the table, and has since been taken out. In doubt, it has.
func (t *deltaTable) mayHaveBeenRemoved(ctx context.Context, f table.File) bool {
	var found bool
	err := t.log.EachTombstone(ctx, func(r *delta.Remove) { found = found || r.Path == f.Path })
	return found || err != nil
}
