package delta

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// crowd tells who has appended to a log lately, going by their txns. It only guides how a writer spends its
// requests: how far it reads ahead, when it takes its turn, and whether it leaves a checkpoint to another.
type crowd struct {
	writers        map[string]int64 // the last entry in which each set its txn
	othersAppended int64            // the last entry in which another writer set a txn
	forgotten      int64            // the last entry that no longer counts
}

// crowdReach is the most entries that count, and so the largest crowd.
const crowdReach = 32

func newCrowd() crowd { return crowd{writers: map[string]int64{}} }

func (c *crowd) note(entry *Entry) {
	for _, line := range entry.Lines {
		if line.Txn != nil && !strings.HasPrefix(line.Txn.AppID, NoWriter) {
			c.writers[line.Txn.AppID] = entry.Version
		}
	}
	c.forgotten = max(c.forgotten, entry.Version-crowdReach)
	maps.DeleteFunc(c.writers, func(_ string, version int64) bool { return version <= c.forgotten })
	if len(c.writers) > crowdReach { // These are an import's marks, and not writers.
		clear(c.writers)
	}
}

// noteOthers takes note that an entry was another writer's.
func (c *crowd) noteOthers(entry *Entry) {
	if slices.ContainsFunc(entry.Lines, func(line Line) bool { return line.Txn != nil }) {
		c.othersAppended = entry.Version
	}
}

// size returns how many writers have appended lately. It is 1 for a lone writer, however many txns that one sets.
func (c *crowd) size() int {
	if c.othersAppended <= c.forgotten {
		return 1
	}
	return max(len(c.writers), 1)
}

func (t *Table) crowded() bool { return t.crowd.size() > 1 }

// readOn moves the snapshot to the end of the log. It returns the last entry that it read, or nil.
// It begins by reading some entries side by side. Further steps double from one entry, up to the size of the crowd.
func (t *Table) readOn(ctx context.Context, atOnce int) (last *Entry, _ error) {
	for next := 1; ; next = min(2*next, crowdReach) {
		entries, err := readEntries(ctx, t.Store, t.Version+1, atOnce)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			t.advance(entry)
			t.crowd.noteOthers(entry)
			last = entry
		}
		if len(entries) < atOnce {
			return last, nil
		}
		atOnce = min(next, t.crowd.size())
	}
}
