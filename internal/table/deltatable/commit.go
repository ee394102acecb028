package deltatable

import (
	"cmp"
	"context"
	"errors"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func (t *deltaTable) Commit(ctx context.Context, commit table.Commit) error {
	_, err := t.log.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) {
		live := t.stillLive(commit.Remove...)
		if len(live) == 0 {
			return nil, nil
		}
		return &delta.Change{
			Operation: commit.Operation, Parameters: commit.Parameters, Remove: live,
			Metrics: map[string]int64{"numRemovedFiles": int64(len(live))},
		}, nil
	})
	if err != nil {
		return err
	}
	return t.log.CheckpointIfDue(ctx)
}

func (t *deltaTable) CommitStaged(ctx context.Context, staged []table.Staged) (refusals []error, _ error) {
	refusals = make([]error, len(staged))
	offered := make([]bool, len(staged))
	_, err := t.log.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) {
		var change *delta.Change
		for i, s := range staged {
			var isDue bool
			if isDue, refusals[i] = t.judge(s); isDue {
				change, offered[i] = withRewrite(change, s), true
			}
		}
		return change, nil
	})
	t.deleteUnwanted(ctx, staged, refusals, offered)
	if err != nil {
		return nil, err
	}
	return refusals, t.log.CheckpointIfDue(ctx)
}

// judge reports whether a rewrite is still to be committed, or why it cannot be. It is neither if an
// earlier attempt has landed, whose answer was lost.
func (t *deltaTable) judge(s table.Staged) (isDue bool, refusal error) {
	switch {
	case s.Output != nil && len(t.stillLive(*s.Output)) > 0:
		return false, nil
	case len(t.stillLive(s.Inputs...)) < len(s.Inputs):
		return false, table.ErrOvertaken
	case age(s.Began) > table.MaxPendingAge:
		return false, table.ErrStale
	}
	return true, nil
}

// withRewrite adds a rewrite to a change, which may be nil.
func withRewrite(change *delta.Change, s table.Staged) *delta.Change {
	if change == nil {
		operation := cmp.Or(string(s.Operation), "OPTIMIZE")
		change = &delta.Change{Operation: operation, Rearranges: s.Operation == "", Metrics: map[string]int64{}}
	}
	for _, f := range s.Inputs {
		change.Remove = append(change.Remove, addOf(f))
	}
	change.Metrics["numRemovedFiles"] += int64(len(s.Inputs))
	change.Metrics["numRemovedBytes"] += table.SizeOf(s.Inputs)
	if s.Operation == table.Delete {
		change.Metrics["numDeletedRows"] += table.DroppedFrom(s.Inputs...)
	}
	if s.Output != nil {
		change.Add = append(change.Add, addOf(*s.Output))
		change.Metrics["numAddedFiles"]++
		change.Metrics["numAddedBytes"] += s.Output.Size
	}
	return change
}

// deleteUnwanted deletes the outputs that no version has named, or can come to name. A vacuum takes any that are left.
func (t *deltaTable) deleteUnwanted(ctx context.Context, staged []table.Staged, refusals []error, offered []bool) {
	var unwanted []store.Object
	for i, s := range staged {
		// An attempt may land later, unless another writer has since taken its version.
		mayLand := offered[i] && !errors.Is(refusals[i], table.ErrOvertaken)
		if s.Output == nil || mayLand || len(t.stillLive(*s.Output)) > 0 {
			continue
		}
		if !offered[i] || !t.mayHaveBeenRemoved(ctx, *s.Output) {
			unwanted = append(unwanted, store.Object{Key: s.Output.Key})
		}
	}
	_, _ = table.DeleteAll(ctx, t.log.Store, unwanted, nil)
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
	return found || err != nil || !t.log.Exists()
}
