package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Each of a snapshot's own files is named after its id, so a listing tells whose it is.
// One manifest has only the files that the snapshot removed, and is in no later list.
const listPart, removedPart = "list", "removed"

func partKey(snapshot int64, part any) string {
	return fmt.Sprintf("%s%d-%v.avro", table.MirrorFolder, snapshot, part)
}

func mirrorKey(url string) string { return table.MirrorFolder + path.Base(url) }

// errDamaged means that a file of the mirror has gone, as after another engine's vacuum.
var errDamaged = errors.New("a file of the Iceberg mirror is missing")

func (m *Mirror) readPart(ctx context.Context, url string) (*bytes.Reader, error) {
	data, err := store.Get(ctx, m.folder, mirrorKey(url))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: %s", errDamaged, url)
	}
	return bytes.NewReader(data), err
}

// readList returns the manifests of a snapshot.
func (m *Mirror) readList(ctx context.Context, snapshot *icetable.Snapshot) ([]iceberg.ManifestFile, error) {
	list, err := m.readPart(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	return iceberg.ReadManifestList(list)
}

// manifestCache holds the live entries of the small manifests, by URL. Those are read again and again.
type manifestCache map[string][]iceberg.ManifestEntry

func (c manifestCache) keepOnly(manifests []iceberg.ManifestFile) {
	maps.DeleteFunc(c, func(url string, _ []iceberg.ManifestEntry) bool {
		return !slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool { return m.FilePath() == url })
	})
}

// readManifest returns a manifest's live entries, which the caller must not change.
func (m *Mirror) readManifest(ctx context.Context, manifest iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	entries, cached := m.manifests[manifest.FilePath()]
	if cached || liveFiles(manifest) == 0 {
		return entries, nil
	}
	data, err := m.readPart(ctx, manifest.FilePath())
	if err != nil {
		return nil, err
	}
	entries, err = iceberg.ReadManifest(manifest, data, true)
	if err == nil && len(entries) < fullManifest {
		m.manifests[manifest.FilePath()] = entries
	}
	return entries, err
}

func liveFiles(manifest iceberg.ManifestFile) int {
	return int(manifest.AddedDataFiles() + manifest.ExistingDataFiles())
}

// writeManifest stores entries, each with the given status.
func (v *nextVersion) writeManifest(
	ctx context.Context, snapshot int64, part any, status iceberg.ManifestEntryStatus, entries []iceberg.ManifestEntry,
) (iceberg.ManifestFile, error) {
	var stamped []iceberg.ManifestEntry
	for _, entry := range entries {
		by := snapshot
		if status == iceberg.EntryStatusEXISTING {
			by = entry.SnapshotID()
		}
		sequence := entry.SequenceNum()
		stamped = append(stamped, iceberg.NewManifestEntry(status, &by, &sequence, &sequence, entry.DataFile()))
	}
	var data bytes.Buffer
	key := partKey(snapshot, part)
	manifest, err := iceberg.WriteManifest(v.location+"/"+key, &data, 2, v.spec, v.schema, snapshot, stamped)
	if err != nil {
		return nil, err
	}
	if status != iceberg.EntryStatusDELETED && len(stamped) < fullManifest {
		v.mirror.manifests[manifest.FilePath()] = stamped
	}
	return manifest, v.mirror.folder.Put(ctx, key, store.Bytes(data.Bytes()))
}
