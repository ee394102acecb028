package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
)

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
	for _, version := range pinned {
		theirs, err := m.readList(ctx, version.CurrentSnapshot())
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
		named[m.keyOf(entry.DataFile().FilePath())] = true
	}
	return err
}
