package iceberg

import (
	"context"
	"fmt"
	"path"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

// crossGap is for a log that no longer has the entry that the mirror covers.
// It skips only to the oldest checkpoint that is left, since the entries after that can be followed.
func (d *draft) crossGap(ctx context.Context, covered int64, newest *delta.Snapshot) error {
	log, err := delta.ListSince(ctx, d.mirror.folder, covered)
	if err != nil {
		return err
	}
	first := max(covered+1, log.Earliest())
	for _, version := range log.Entries {
		if version < first || version >= newest.Version || log.CheckpointTime(version).IsZero() {
			continue
		}
		oldest, err := log.Snapshot(ctx, version)
		if err != nil { // The next clean-up may just have taken it.
			return fmt.Errorf("%w: %w", errLogUnread, err)
		}
		return d.skipTo(ctx, oldest, newest)
	}
	return d.skipTo(ctx, newest, newest)
}

// skipTo takes the draft to a version without the entries that lead there, and then past any deletion vectors.
func (d *draft) skipTo(ctx context.Context, target, newest *delta.Snapshot) error {
	if err := d.flushAppends(ctx); err != nil {
		return err
	}
	rest, err := d.changeTo(ctx, target)
	if err != nil {
		return err
	}
	// The appends come last, so that neither snapshot has a row that the target lacks.
	appends := rest.takeAppends()
	if err := d.addSnapshot(ctx, rest); err != nil {
		return err
	}
	if err := d.addSnapshot(ctx, appends); err != nil {
		return err
	}
	sum, err := d.mirror.sumOf(ctx, target.Version)
	if err != nil {
		return err
	}
	if len(d.withheld) > 0 {
		return d.followPastDeletions(ctx, target.Version, sum, newest)
	}
	d.behind = target.Version < newest.Version
	return d.endAt(ctx, target.Version, sum)
}

// takeAppends moves to a change of their own the added files that are sure to hold no row that the mirror showed.
// Such a row can only have come from a removed file. Lakehouse never merges across partitions, each of which
// has a folder, but another engine's UPDATE can move a row anywhere.
func (c *change) takeAppends() *change {
	lostFiles := map[string]bool{} // by folder
	for key := range c.removed {
		lostFiles[path.Dir(key)] = true
	}
	appends := newChange(icetable.OpAppend, c.deltaVersion)
	for key, add := range c.added {
		mayHoldOldRows := !deltatable.IsIngested(add) || deltatable.IsReplacement(add) && lostFiles[path.Dir(key)]
		if len(c.removed) == 0 || !mayHoldOldRows {
			appends.added[key] = add
			delete(c.added, key)
		}
	}
	c.markAsEdit()
	appends.incomplete, c.incomplete = c.incomplete, c.incomplete || len(appends.added) > 0
	return appends
}
