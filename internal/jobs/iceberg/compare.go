package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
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

// prepareTable returns the table once a mirror can show it: its new files suit
// Iceberg's engines, and no file has a deletion vector, which format 2 cannot express.
func (m *Mirror) prepareTable(ctx context.Context) (*delta.Table, error) {
	log := delta.NewTable(m.folder)
	if err := log.Refresh(ctx); err != nil {
		return nil, err
	}
	if !log.Exists() {
		return nil, table.ErrEmpty
	}
	_, err := log.Commit(ctx, func(s *delta.Snapshot) (*delta.Change, error) {
		metadata := table.Style{Iceberg: true}.StoredIn(s.Metadata)
		if metadata == nil || !s.Exists() {
			return nil, nil
		}
		return &delta.Change{Operation: "SET TBLPROPERTIES", Metadata: metadata}, nil
	})
	hasVectors := func() bool {
		return slices.ContainsFunc(log.Files(), func(add *delta.Add) bool { return add.DeletionVector != nil })
	}
	if err != nil || !hasVectors() {
		return log, err
	}
	if _, err := m.rewrite(ctx, table.File.HasDeletions, nil); err != nil {
		return nil, fmt.Errorf("the mirror is held back, since a file with deleted rows was not rewritten: %w", err)
	}
	if err := log.Refresh(ctx); err != nil {
		return nil, err
	}
	if hasVectors() {
		return nil, errors.New("the mirror is held back, since more rows were deleted while their files were rewritten")
	}
	return log, log.Sync()
}

// RewriteOldFiles writes anew each file that is not in the style for Iceberg, and returns their number.
// The table must have a mirror, which is to be published afterwards.
func (m *Mirror) RewriteOldFiles(ctx context.Context, progress table.Progress) (int, error) {
	if _, err := m.prepareTable(ctx); err != nil {
		return 0, err
	}
	return m.rewrite(ctx, func(f table.File) bool { return !f.ForIceberg }, progress)
}

func (m *Mirror) rewrite(ctx context.Context, wanted func(table.File) bool, progress table.Progress) (int, error) {
	t := table.New(m.root, m.ref, 0)
	from, err := t.Snapshot(ctx, table.View{ForChange: true})
	if err != nil {
		return 0, err
	}
	files := table.Select(from.Files, wanted)
	for i, f := range files {
		if err := from.CheckCopy(f); err != nil {
			return i, err
		}
		_, err := t.Rewrite(ctx, table.Rewrite{
			From: from, Inputs: []table.File{f}, Edit: attribute.FillMissing(from.Schema), Tier: max(f.Tier, 1),
		})
		if err != nil && !errors.Is(err, table.ErrOvertaken) {
			return i, err
		}
		progress.Tell(int64(i+1), int64(len(files)))
	}
	return len(files), nil
}
