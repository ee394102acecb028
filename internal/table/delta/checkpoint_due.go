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

// noteOwnVersion decides, after a commit, whether the due checkpoint falls to this Table. In a crowd, every writer
// would begin it before the first had finished. So it falls to the one that commits the version at which it is due.
// In case that one writes none, it falls also to the one that commits half an interval later.
func (t *Table) noteOwnVersion() {
	interval := t.checkpointInterval()
	if past := t.Version % interval; past == 0 || past == interval/2 {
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
	if !t.isDueAfter(t.checkpoint) || t.crowded() && !t.ownsCheckpoint {
		return nil
	}
	return t.copyForCheckpoint().checkpointUnlessWritten
}

// EarlyCheckpoint is as DueCheckpoint, but returns the work whether or not a checkpoint is due.
func (t *Table) EarlyCheckpoint() (write func(context.Context) error) {
	return t.copyForCheckpoint().Checkpoint
}

func (t *Table) copyForCheckpoint() *Table {
	t.checkpoint, t.ownsCheckpoint = t.Version, false
	copied := NewTable(t.Store)
	copied.Snapshot, copied.head = t.clone(), t.head
	copied.KeepTombstones, copied.Preserve = t.KeepTombstones, t.Preserve
	return copied
}

// CheckpointFailed makes the last checkpoint due again.
func (t *Table) CheckpointFailed() { t.checkpoint, t.ownsCheckpoint = 0, true }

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
	return t.Checkpoint(ctx)
}
