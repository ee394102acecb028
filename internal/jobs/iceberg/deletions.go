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
func (d *draft) followPastDeletions(ctx context.Context, version, sum int64, newest *delta.Snapshot) error {
	d.behind = true
	for first := d.sequence; d.sequence-first < maxSnapshots; {
		entries, unbroken, err := d.mirror.entriesAfter(ctx, version, sum)
		if err != nil {
			return err
		}
		if !unbroken || len(entries) == 0 {
			return fmt.Errorf("%w: it was cleaned up or replaced meanwhile", errLogUnread)
		}
		for _, entry := range entries {
			if err := d.addEntry(ctx, entry); err != nil {
				return err
			}
			version, sum = entry.Version, entry.Sum
			if len(d.withheld) == 0 {
				return d.endAt(ctx, version, sum)
			}
		}
	}
	// Every snapshot that a reader knows now expires, so none can read on. And the draft must end before it is stale.
	return d.skipTo(ctx, newest, newest)
}

// withhold turns a change of the table's files into one of the files that the mirror may show.
func (d *draft) withhold(c *change) {
	var isEdit bool // Even a compaction is one, if it brings back the rows of a withheld file.
	for key := range c.removed {
		if d.withheld[key] {
			delete(d.withheld, key)
			delete(c.removed, key)
			isEdit = true
		}
	}
	for key, add := range c.added {
		hasVector := add.DeletionVector != nil
		isEdit = isEdit || hasVector || d.withheld[key]
		if !hasVector {
			delete(d.withheld, key) // A RESTORE takes a file's vector away.
			continue
		}
		delete(c.added, key)
		if !d.withheld[key] {
			d.withheld[key], c.removed[key] = true, add
		}
	}
	if isEdit {
		c.markAsEdit()
	}
	c.incomplete = len(d.withheld) > 0
}
