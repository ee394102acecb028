package iceberg

import (
	"context"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// showAfresh adds one snapshot of all the table's files, even if it has none. The next version must have no manifests.
func (v *nextVersion) showAfresh(ctx context.Context) error {
	log, err := v.mirror.prepareTable(ctx)
	if err != nil {
		return err
	}
	c, err := v.changeTo(ctx, log.Snapshot)
	if err != nil {
		return err
	}
	if len(v.snapshots) == 0 {
		c.operation = icetable.OpAppend
	}
	if err := v.writeSnapshot(ctx, c); err != nil {
		return err
	}
	sum, err := v.mirror.sumOf(ctx, log.Version)
	if err != nil {
		return err
	}
	return v.cover(log.Version, sum)
}

// changeTo takes on a Delta version's columns and withheld files, and returns the change to its other files.
// Its cost grows with the table, so it is only for a mirror's beginning and for what cannot be followed.
func (v *nextVersion) changeTo(ctx context.Context, target *delta.Snapshot) (*change, error) {
	if err := target.CheckReadable(); err != nil {
		return nil, err
	}
	if err := v.setColumns(target.Metadata); err != nil {
		return nil, err
	}
	c := newChange(icetable.OpOverwrite, target.Version)
	clear(v.withheld)
	for _, add := range target.Files() {
		key, err := add.Key(v.mirror.url())
		if err != nil {
			return nil, err
		}
		if add.DeletionVector == nil {
			c.added[key] = add
		} else {
			v.withheld[key], c.incomplete = true, true
		}
	}
	return c, v.subtractShown(ctx, c)
}

// subtractShown takes the shown files out of those that a change adds. It removes those that are not among them.
func (v *nextVersion) subtractShown(ctx context.Context, c *change) error {
	for _, manifest := range v.manifests {
		entries, err := v.mirror.readManifest(ctx, manifest)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			key := v.keyOf(entry.DataFile().FilePath())
			if c.added[key] == nil {
				c.removed[key] = &delta.Add{}
			}
			delete(c.added, key)
		}
	}
	return nil
}

// sumOf returns the sum of an entry, or 0 if only a checkpoint is left of it.
func (m *Mirror) sumOf(ctx context.Context, version int64) (int64, error) {
	entry, err := delta.FindEntry(ctx, m.folder, version)
	if entry == nil {
		return 0, err
	}
	return entry.Sum, nil
}
