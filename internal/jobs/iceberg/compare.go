package iceberg

import (
	"context"
	"errors"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// showAfresh adds one snapshot of all the table's files, even if it has none. The draft must have no manifests.
func (d *draft) showAfresh(ctx context.Context) error {
	log, err := d.mirror.prepareTable(ctx)
	if err != nil {
		return err
	}
	c, err := d.changeTo(ctx, log.Snapshot)
	if err != nil {
		return err
	}
	if len(d.snapshots) == 0 {
		c.operation = icetable.OpAppend
	}
	if err := d.writeSnapshot(ctx, c); err != nil {
		return err
	}
	sum, err := d.mirror.sumOf(ctx, log.Version)
	if err != nil {
		return err
	}
	return d.cover(log.Version, sum)
}

// changeTo gives the draft a version's columns and withheld files, and returns the change to its other files.
// Its cost grows with the table, so it is only for a mirror's beginning and for what cannot be followed.
func (d *draft) changeTo(ctx context.Context, target *delta.Snapshot) (*change, error) {
	if err := target.CheckReadable(); err != nil {
		return nil, err
	}
	if err := d.setColumns(target.Metadata); err != nil {
		return nil, err
	}
	c := newChange(icetable.OpOverwrite, target.Version)
	clear(d.withheld)
	for _, add := range target.Files() {
		key, err := add.Key(d.mirror.url())
		if err != nil {
			return nil, err
		}
		if add.DeletionVector == nil {
			c.added[key] = add
		} else {
			d.withheld[key], c.incomplete = true, true
		}
	}
	return c, d.subtractShown(ctx, c)
}

// subtractShown takes the draft's files out of those that a change adds. It removes those that are not among them.
func (d *draft) subtractShown(ctx context.Context, c *change) error {
	for _, manifest := range d.manifests {
		entries, err := d.mirror.readManifest(ctx, manifest)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			key := d.keyOf(entry.DataFile().FilePath())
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
	entry, err := delta.ReadEntry(ctx, m.folder, version)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return entry.Sum, nil
}
