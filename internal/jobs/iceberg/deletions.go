package iceberg

import (
	"context"
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Format 2 cannot express a deletion vector. So a file is withheld, which is to say left out of the snapshots, from
// the entry that gives it a vector to the one that rewrites it. The entries in between are followed like any others,
// and their appends stay appends. Their snapshots lack some live rows, but show no deleted one. They are published
// together with the first complete snapshot, and so none of them is ever the current one.

func hasDeletions(entry *delta.Entry) bool {
	hasVector := func(l delta.Line) bool { return l.Add != nil && l.Add.DeletionVector != nil }
	return slices.ContainsFunc(entry.Lines, hasVector)
}

// followPastDeletions follows the log on from an entry, until no file is withheld.
// That is so at newest, if not before, since it has no deletion vectors.
func (v *nextVersion) followPastDeletions(ctx context.Context, version, sum int64, newest *delta.Snapshot) error {
	v.behind = true
	for first := v.sequence; v.sequence-first < maxSnapshots; {
		entries, unbroken, err := v.mirror.entriesAfter(ctx, version, sum)
		if err != nil {
			return err
		}
		if !unbroken || len(entries) == 0 {
			return fmt.Errorf("%w: it was cleaned up or replaced meanwhile", errLogUnread)
		}
		for _, entry := range entries {
			if err := v.addEntry(ctx, entry); err != nil {
				return err
			}
			version, sum = entry.Version, entry.Sum
			if len(v.withheld) == 0 {
				return v.endAt(ctx, version, sum)
			}
		}
	}
	// Every snapshot that a reader knows now expires, so none can read on. And the work must end before it is stale.
	return v.skipTo(ctx, newest, newest)
}

// withhold turns a change of the table's files into one of the files that the mirror may show.
func (v *nextVersion) withhold(c *change) {
	var isEdit bool // Even a compaction is one, if it brings back the rows of a withheld file.
	for key := range c.removed {
		if v.withheld[key] {
			delete(v.withheld, key)
			delete(c.removed, key)
			isEdit = true
		}
	}
	for key, add := range c.added {
		hasVector := add.DeletionVector != nil
		isEdit = isEdit || hasVector || v.withheld[key]
		if !hasVector {
			delete(v.withheld, key) // A RESTORE takes a file's vector away.
			continue
		}
		delete(c.added, key)
		if !v.withheld[key] {
			v.withheld[key], c.removed[key] = true, add
		}
	}
	if isEdit {
		c.markAsEdit()
	}
	c.incomplete = len(v.withheld) > 0
}
