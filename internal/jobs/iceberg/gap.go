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
func (v *nextVersion) crossGap(ctx context.Context, covered int64, newest *delta.Snapshot) error {
	log, err := delta.ListSince(ctx, v.mirror.folder, covered)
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
		return v.skipTo(ctx, oldest, newest)
	}
	return v.skipTo(ctx, newest, newest)
}

// skipTo moves to a Delta version without the entries that lead there, and then past any deletion vectors.
func (v *nextVersion) skipTo(ctx context.Context, target, newest *delta.Snapshot) error {
	if err := v.flushAppends(ctx); err != nil {
		return err
	}
	rest, err := v.changeTo(ctx, target)
	if err != nil {
		return err
	}
	// The appends come last, so that neither snapshot has a row that the target lacks.
	appends := rest.takeAppends()
	if err := v.addSnapshot(ctx, rest); err != nil {
		return err
	}
	if err := v.addSnapshot(ctx, appends); err != nil {
		return err
	}
	sum, err := v.mirror.sumOf(ctx, target.Version)
	if err != nil {
		return err
	}
	if len(v.withheld) > 0 {
		return v.followPastDeletions(ctx, target.Version, sum, newest)
	}
	v.behind = target.Version < newest.Version
	return v.endAt(ctx, target.Version, sum)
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
