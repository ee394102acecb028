package delta

import (
	"context"
	"strconv"
)

func (s *Snapshot) checkpointInterval() int64 {
	interval, err := strconv.ParseInt(s.Metadata.Configuration["delta.checkpointInterval"], 10, 64)
	if err != nil || interval < 1 {
		return defaultCheckpointInterval
	}
	return interval
}

// isDueAfter reports whether the table has passed a multiple of its checkpoint interval since a version.
func (s *Snapshot) isDueAfter(version int64) bool {
	interval := s.checkpointInterval()
	return s.Version/interval > version/interval
}

// noteOwnVersion decides, after a commit, whether this Table must write an overdue checkpoint. An appender that has
// skipped entries would have to read the log first, so it leaves checkpoints to a writer that knows the files, such as
// the one that does the upkeep. If no checkpoint has come half an interval later, the appender that commits
// that version writes it.
func (t *Table) noteOwnVersion() {
	interval := t.checkpointInterval()
	if t.partial && t.Version%interval == interval/2 {
		t.ownsCheckpoint = t.isDueAfter(t.checkpoint)
	}
}

// CheckpointIfDue writes a checkpoint if one is due.
func (t *Table) CheckpointIfDue(ctx context.Context) error {
	write := t.DueCheckpoint()
	if write == nil {
		return nil
	}
	err := write(ctx)
	if err != nil {
		t.CheckpointFailed()
	}
	return err
}

// DueCheckpoint returns the work of writing the checkpoint that is due, or nil if none is. The work has its
// own copy of the state, so it may run on another goroutine while the Table commits. The checkpoint counts
// as written from now on, unless CheckpointFailed is called.
func (t *Table) DueCheckpoint() (write func(context.Context) error) {
	if !t.isDueAfter(t.checkpoint) || t.partial && !t.ownsCheckpoint {
		return nil
	}
	t.checkpoint, t.ownsCheckpoint = t.Version, false
	copied := &Table{Snapshot: t.clone(), Store: t.Store, KeepTombstones: t.KeepTombstones, head: t.head}
	return copied.checkpointUnlessWritten
}

// CheckpointFailed makes the last checkpoint due again.
func (t *Table) CheckpointFailed() { t.checkpoint, t.ownsCheckpoint = 0, t.partial }

func (t *Table) checkpointUnlessWritten(ctx context.Context) error {
	// Another writer may have written it already. A hint past the log's end is ignored.
	hinted := t.hint(ctx)
	written := !t.isDueAfter(hinted)
	if hinted > t.Version {
		written, _ = t.has(ctx, EntryKey(hinted)) // In doubt, one checkpoint more does no harm.
	}
	if written {
		return nil
	}
	if t.partial {
		if err := t.reload(ctx); err != nil || !t.Exists() {
			return err
		}
	}
	return t.Checkpoint(ctx)
}
