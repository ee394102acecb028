package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// CheckpointTime returns when a version's checkpoint was written, or zero if it has none.
func (l *Log) CheckpointTime(version int64) time.Time {
	for _, c := range l.checkpoints {
		if c.version == version {
			return c.parts[0].Modified.UTC()
		}
	}
	return time.Time{}
}

// Latest returns the newest version, or -1.
func (l *Log) Latest() int64 {
	latest := int64(-1)
	if len(l.Entries) > 0 {
		latest = l.Entries[len(l.Entries)-1]
	}
	if len(l.checkpoints) > 0 {
		latest = max(latest, l.checkpoints[len(l.checkpoints)-1].version)
	}
	return latest
}

// Earliest returns the oldest version from which every later one can be rebuilt, or -1.
func (l *Log) Earliest() int64 {
	unbroken := l.Latest() + 1 // every entry from here on is there
	for _, version := range slices.Backward(l.Entries) {
		if version == unbroken-1 {
			unbroken--
		}
	}
	if unbroken == 0 {
		return min(0, l.Latest())
	}
	for _, c := range l.checkpoints {
		if c.version >= unbroken-1 {
			return c.version
		}
	}
	return -1
}

// errGap means that a version cannot be rebuilt, since an entry that leads up to it is missing.
var errGap = errors.New("the log has no entry or checkpoint")

// Snapshot rebuilds the table at a version, from the newest checkpoint that can be read.
func (l *Log) Snapshot(ctx context.Context, version int64) (*Snapshot, error) {
	built, err := l.rebuild(ctx, version)
	return built.Snapshot, err
}

// rebuilt is a snapshot, with the ends of the part of the log that it was read from.
type rebuilt struct {
	*Snapshot
	from *checkpoint // nil if it began at version 0
	last *Entry      // nil if none follows the checkpoint
}

func (l *Log) rebuild(ctx context.Context, version int64) (rebuilt, error) {
	built, err := l.readNewestCheckpoint(ctx, version)
	if err != nil {
		return rebuilt{}, err
	}
	for built.Version < version {
		count := int(min(version-built.Version, entriesAtOnce))
		entries, err := readEntries(ctx, l.store, built.Version+1, count)
		if err != nil {
			return rebuilt{}, err
		}
		for _, entry := range entries {
			built.Apply(entry)
			built.last = entry
		}
		if len(entries) < count {
			return rebuilt{}, l.gapAt(built.Version + 1)
		}
	}
	if built.Exists() && built.Metadata.SchemaString == "" {
		return rebuilt{}, errors.New("the log has no metaData action")
	}
	return built, nil
}

// gapAt names a checkpoint that could not be read as the cause, since the log is then most likely whole.
func (l *Log) gapAt(version int64) error {
	if l.unreadable != nil {
		return fmt.Errorf("%w for version %d that can be read: %w", errGap, version, l.unreadable)
	}
	return fmt.Errorf("%w for version %d", errGap, version)
}

// readNewestCheckpoint returns the state at the newest checkpoint up to a version that can be read,
// or else that before the first commit. It lists further back as it must.
func (l *Log) readNewestCheckpoint(ctx context.Context, version int64) (rebuilt, error) {
	l.unreadable = nil
	for {
		for _, c := range slices.Backward(l.checkpoints) {
			if c.version > version {
				continue
			}
			found, err := readCheckpoint(ctx, l.store, c)
			if err == nil {
				return rebuilt{Snapshot: found, from: &c}, nil
			}
			l.unreadable = cmp.Or(l.unreadable, err)
		}
		if !l.goesOnEarlier() {
			return rebuilt{Snapshot: NewSnapshot()}, nil
		}
		version = min(version, l.from-1)
		if err := l.listEarlier(ctx); err != nil {
			return rebuilt{}, err
		}
	}
}

// entriesAtOnce takes the entries between two of our checkpoints in two round trips.
const entriesAtOnce = 50
