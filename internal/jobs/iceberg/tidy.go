package iceberg

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"time"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const (
	// No file is deleted while it is younger than tidyAge: its publisher may be at work, or a reader.
	tidyAge = time.Hour
	// keptVersions is how many metadata files stay, of ours and of a catalog's, however old they are.
	keptVersions = 10
)

var partName = regexp.MustCompile(`^metadata/(\d{1,19})-(\d+|list|removed)\.avro$`)

// Tidy publishes, and then deletes the mirror's files that no kept snapshot needs.
// If one that is needed has gone, it writes the mirror afresh. A catalog's files are left to Catalog.Tidy.
func (m *Mirror) Tidy(ctx context.Context) error { return m.tidy(ctx, keepSnapshots) }

func (m *Mirror) tidy(ctx context.Context, keep time.Duration) error {
	// List first. After the publish, the writer of an old file has either committed it or lost its version.
	cutoff := time.Now().Add(-tidyAge)
	objects, err := m.folder.List(ctx, table.MirrorFolder, false)
	if err != nil {
		return err
	}
	if _, err := m.publish(ctx, publishing{keep: keep}); err != nil {
		return err
	}
	err = m.checkWhole(ctx, objects)
	if errors.Is(err, errDamaged) {
		_, err = m.publish(ctx, publishing{afresh: true})
	}
	if err != nil {
		return err
	}
	unused, err := m.unusedAmong(ctx, objects)
	if err != nil {
		return err
	}
	for _, object := range unused {
		if object.Modified.After(cutoff) {
			continue
		}
		if err := m.folder.Delete(ctx, object.Key); err != nil {
			return err
		}
	}
	return nil
}

// checkWhole returns errDamaged if a manifest of the newest snapshot is missing.
func (m *Mirror) checkWhole(ctx context.Context, listed []store.Object) error {
	manifests, err := m.readList(ctx, m.head.CurrentSnapshot())
	present := map[string]bool{}
	for _, object := range listed {
		present[object.Key] = true
	}
	for _, manifest := range manifests {
		if err == nil && !present[mirrorKey(manifest.FilePath())] {
			_, err = m.readPart(ctx, manifest.FilePath()) // It may be newer than the listing.
		}
	}
	return err
}

// unusedAmong needs only two lists of manifests. A kept snapshot's manifest is either
// in the oldest one's list, or was written by a later one, and is then named after it.
func (m *Mirror) unusedAmong(ctx context.Context, objects []store.Object) (unused []store.Object, _ error) {
	snapshots, needed := m.head.Snapshots(), map[string]bool{}
	whole := []*icetable.Snapshot{&snapshots[0]}
	pinned, err := m.pinned(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range pinned {
		whole, needed[versionKey(version.version)] = append(whole, version.CurrentSnapshot()), true
	}
	for _, snapshot := range whole {
		manifests, err := m.readList(ctx, snapshot)
		if errors.Is(err, errDamaged) && snapshot == whole[0] {
			return nil, nil // What later ones need is not known until this one has expired.
		}
		if err != nil && !errors.Is(err, errDamaged) {
			return nil, err
		}
		needed[mirrorKey(snapshot.ManifestList)] = true
		for _, manifest := range manifests {
			needed[mirrorKey(manifest.FilePath())] = true
		}
	}
	for _, object := range objects {
		version, part := versionOf(object.Key), partName.FindStringSubmatch(object.Key)
		switch {
		case needed[object.Key]:
		case version > 0 && version <= m.head.version-keptVersions, part != nil && !m.keepsSnapshot(part[1]):
			unused = append(unused, object)
		}
	}
	return unused, nil
}

func (m *Mirror) keepsSnapshot(id string) bool {
	number, _ := strconv.ParseInt(id, 10, 64)
	return m.head.SnapshotByID(number) != nil
}
