package iceberg

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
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

var (
	partName    = regexp.MustCompile(`^metadata/(\d{1,19})-(\d+|list|removed)\.avro$`)
	catalogName = regexp.MustCompile(`^metadata/\d{5,}-[0-9a-f-]{36}(\.gz)?\.metadata\.json$`)
)

// Tidy publishes, and then deletes the mirror's files that no kept snapshot needs.
// If one that is needed has gone, it writes the mirror afresh.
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
	if pinned != nil {
		whole, needed[versionKey(pinned.version)] = append(whole, pinned.CurrentSnapshot()), true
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
	var ofCatalog []store.Object
	for _, object := range objects {
		version, part := versionOf(object.Key), partName.FindStringSubmatch(object.Key)
		switch {
		case needed[object.Key]:
		case version > 0 && version <= m.head.version-keptVersions, part != nil && !m.keepsSnapshot(part[1]):
			unused = append(unused, object)
		case catalogName.MatchString(object.Key):
			ofCatalog = append(ofCatalog, object)
		}
	}
	slices.SortStableFunc(ofCatalog, func(a, b store.Object) int { return a.Modified.Compare(b.Modified) })
	return append(unused, ofCatalog[:max(len(ofCatalog)-keptVersions, 0)]...), nil
}

func (m *Mirror) keepsSnapshot(id string) bool {
	number, _ := strconv.ParseInt(id, 10, 64)
	return m.head.SnapshotByID(number) != nil
}

// ForVacuum returns the function that a table.Vacuum takes as Mirrored. It brings the mirror level, expires the
// snapshots that were replaced longer ago than the vacuum's age, and names the files of those that are left.
// A dry run changes nothing, and so may spare files that a real one would delete.
func (m *Mirror) ForVacuum(dryRun bool) func(context.Context, time.Duration) (map[string]bool, error) {
	return func(ctx context.Context, age time.Duration) (named map[string]bool, _ error) {
		_, err := m.Status(ctx)
		if errors.Is(err, ErrNoMirror) {
			return nil, nil
		}
		if err == nil && !dryRun {
			err = m.tidy(ctx, min(age, keepSnapshots))
		}
		if err == nil {
			named, err = m.namedFiles(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was deleted, since the Iceberg mirror may need it: %w", err)
		}
		return named, nil
	}
}

// namedFiles returns the keys of the data files of every kept snapshot, and of the one that a catalog has.
// The former are the newest one's, and those that were removed after the oldest.
func (m *Mirror) namedFiles(ctx context.Context) (map[string]bool, error) {
	manifests, err := m.readList(ctx, m.head.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	pinned, err := m.pinned(ctx)
	if err != nil {
		return nil, err
	}
	if pinned != nil {
		theirs, err := m.readList(ctx, pinned.CurrentSnapshot())
		if err != nil && !errors.Is(err, errDamaged) {
			return nil, err
		}
		manifests = append(manifests, theirs...)
	}
	manifests = slices.DeleteFunc(manifests, func(f iceberg.ManifestFile) bool { return liveFiles(f) == 0 })
	for _, s := range m.head.Snapshots()[1:] {
		if s.Summary.Properties["deleted-data-files"] != "0" {
			removed := iceberg.NewManifestFile(2, partKey(s.SnapshotID, removedPart), 0, 0, s.SnapshotID)
			manifests = append(manifests, removed.Build())
		}
	}
	named, read := map[string]bool{}, map[string]bool{}
	for _, manifest := range manifests {
		if read[manifest.FilePath()] {
			continue
		}
		read[manifest.FilePath()] = true
		if err := m.nameFiles(ctx, manifest, named); err != nil && !errors.Is(err, errDamaged) {
			return nil, err // A snapshot that lacks a manifest cannot be read in any case.
		}
	}
	return named, nil
}

func (m *Mirror) nameFiles(ctx context.Context, manifest iceberg.ManifestFile, named map[string]bool) error {
	data, err := m.readPart(ctx, manifest.FilePath())
	if err != nil {
		return err
	}
	entries, err := iceberg.ReadManifest(manifest, data, false)
	for _, entry := range entries {
		named[strings.TrimPrefix(entry.DataFile().FilePath(), m.head.Location()+"/")] = true
	}
	return err
}
