package iceberg

import (
	"context"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Purge gives the mirror one new snapshot of the table's live files, and deletes every earlier manifest, since those
// have the bounds of removed files. In between it calls published, so that a catalog can be told in time.
// It reports whether a catalog has the mirror. Earlier metadata files hold no bounds, and are left to Tidy.
func (m *Mirror) Purge(ctx context.Context, published func(context.Context) error) (inCatalog bool, _ error) {
	if _, err := m.Status(ctx); err != nil {
		return false, err
	}
	// List first. The new snapshot shares no manifest, and whoever wrote a listed one can no longer commit it.
	objects, err := m.folder.List(ctx, table.MirrorFolder, false)
	if err != nil {
		return false, err
	}
	inCatalog = slices.ContainsFunc(objects, func(o store.Object) bool { return o.Key == pinKey })
	if _, err := m.publish(ctx, publishing{afresh: true, keep: keepSnapshots}); err != nil {
		return inCatalog, err
	}
	if err := published(ctx); err != nil {
		return inCatalog, err
	}
	isOther := func(o store.Object) bool { return !partName.MatchString(o.Key) }
	_, err = table.DeleteAll(ctx, m.folder, slices.DeleteFunc(objects, isOther), nil)
	return inCatalog, err
}
