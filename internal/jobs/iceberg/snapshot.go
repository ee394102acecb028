package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Small manifests are merged mergedAtOnce at a time, among those of about one size. A full one is written
// again only when a file leaves it. New files are soon compacted, and they are in the small ones.
const mergedAtOnce, fullManifest, largestManifest = 8, 512, 1024

// nextSnapshot is a snapshot while its manifests are being written.
type nextSnapshot struct {
	*nextVersion
	id      int64
	written []iceberg.ManifestFile
	kept    []iceberg.ManifestFile // of the snapshot before

	added, removed fileTally
}

type fileTally struct{ files, rows, bytes int64 }

func (t *fileTally) add(entries []iceberg.ManifestEntry) {
	for _, entry := range entries {
		t.files++
		t.rows += entry.DataFile().Count()
		t.bytes += entry.DataFile().FileSizeBytes()
	}
}

// addSnapshot makes a snapshot of a change, unless that is nil or empty.
func (v *nextVersion) addSnapshot(ctx context.Context, c *change) error {
	if c == nil || len(c.added)+len(c.removed) == 0 {
		return nil
	}
	return v.writeSnapshot(ctx, c)
}

func (v *nextVersion) writeSnapshot(ctx context.Context, c *change) error {
	v.sequence++
	s := &nextSnapshot{nextVersion: v, id: 1 + chance.Below[int64](ctx, math.MaxInt64)}
	for _, step := range []func(context.Context, *change) error{s.remove, s.merge, s.add, s.finish} {
		if err := step(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *nextSnapshot) write(
	ctx context.Context, status iceberg.ManifestEntryStatus, entries []iceberg.ManifestEntry,
) error {
	for some := range slices.Chunk(entries, largestManifest) {
		manifest, err := s.writeManifest(ctx, s.id, len(s.written), status, some)
		if err != nil {
			return err
		}
		s.written = append(s.written, manifest)
	}
	return nil
}

// remove writes anew the manifests that hold removed files. It also takes out of the change the added
// files that are live already. It looks only at manifests of their dates, newest first, until it has found all.
func (s *nextSnapshot) remove(ctx context.Context, c *change) error {
	sought := maps.Clone(c.removed)
	if c.mayRepeat {
		maps.Copy(sought, c.added)
	}
	mayHold := s.byDates(sought)
	var removed []iceberg.ManifestEntry
	for _, manifest := range s.manifests {
		if liveFiles(manifest) == 0 {
			continue
		}
		if len(sought) == 0 || !mayHold(manifest) {
			s.kept = append(s.kept, manifest)
			continue
		}
		entries, err := s.mirror.readManifest(ctx, manifest)
		if err != nil {
			return err
		}
		var left []iceberg.ManifestEntry
		for _, entry := range entries {
			key := s.keyOf(entry.DataFile().FilePath())
			delete(sought, key)
			delete(c.added, key)
			if c.removed[key] == nil {
				left = append(left, entry)
			} else {
				removed = append(removed, entry)
			}
		}
		if len(left) == len(entries) {
			s.kept = append(s.kept, manifest)
		} else if err := s.write(ctx, iceberg.EntryStatusEXISTING, left); err != nil {
			return err
		}
	}
	if len(removed) == 0 {
		return nil
	}
	s.removed.add(removed)
	manifest, err := s.writeManifest(ctx, s.id, removedPart, iceberg.EntryStatusDELETED, removed)
	s.written = append(s.written, manifest)
	return err
}

// byDates returns a test of whether a manifest's range of dates takes in that of one of the files.
func (v *nextVersion) byDates(files map[string]*delta.Add) func(iceberg.ManifestFile) bool {
	always := func(iceberg.ManifestFile) bool { return true }
	at := v.spec.NumFields() - 1
	if at < 0 || !v.isDate(v.spec.Field(at)) {
		return always
	}
	var days []vector.Day
	for _, file := range files {
		text := file.PartitionValues[v.spec.Field(at).Name]
		if text == nil {
			return always
		}
		day, err := vector.ParseDay(*text)
		if err != nil {
			return always
		}
		days = append(days, day)
	}
	slices.Sort(days)
	return func(manifest iceberg.ManifestFile) bool {
		dates := manifest.Partitions()[at]
		if dates.LowerBound == nil || dates.UpperBound == nil {
			return false
		}
		dayOf := func(bound *[]byte) vector.Day { return vector.Day(binary.LittleEndian.Uint32(*bound)) }
		first, _ := slices.BinarySearch(days, dayOf(dates.LowerBound))
		return first < len(days) && days[first] <= dayOf(dates.UpperBound)
	}
}

// merge makes one manifest of each set of small ones that is large enough.
func (s *nextSnapshot) merge(ctx context.Context, _ *change) error {
	sizeClass := func(m iceberg.ManifestFile) int { return (bits.Len(uint(liveFiles(m))) - 1) / 3 } // 1, 8, 64, 512
	for class := range 3 {
		isOther := func(m iceberg.ManifestFile) bool { return sizeClass(m) != class }
		alike := slices.DeleteFunc(slices.Clone(s.kept), isOther)
		if len(alike) < mergedAtOnce {
			continue
		}
		var merged []iceberg.ManifestEntry
		for _, manifest := range alike {
			entries, err := s.mirror.readManifest(ctx, manifest)
			if err != nil {
				return err
			}
			merged = append(merged, entries...)
		}
		if err := s.write(ctx, iceberg.EntryStatusEXISTING, merged); err != nil {
			return err
		}
		s.kept = slices.DeleteFunc(s.kept, func(m iceberg.ManifestFile) bool { return !isOther(m) })
	}
	return nil
}

// add writes the new files in order of key, which keeps each date's together.
func (s *nextSnapshot) add(ctx context.Context, c *change) error {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(c.added)), largestManifest) {
		var entries []iceberg.ManifestEntry
		for _, key := range keys {
			file, err := s.dataFile(ctx, key, c.added[key])
			if err != nil {
				return err
			}
			entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.id, &s.sequence, nil, file))
		}
		s.added.add(entries)
		if err := s.write(ctx, iceberg.EntryStatusADDED, entries); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the list of manifests, and makes the snapshot the next version's newest.
func (s *nextSnapshot) finish(ctx context.Context, c *change) (err error) {
	snapshot := icetable.Snapshot{
		SnapshotID: s.id, SequenceNumber: s.sequence, SchemaID: new(s.schema.ID), TimestampMs: time.Now().UnixMilli(),
		ManifestList: s.location + "/" + partKey(s.id, listPart),
	}
	var before iceberg.Properties
	if len(s.snapshots) > 0 {
		parent := s.snapshots[len(s.snapshots)-1]
		snapshot.ParentSnapshotID = &parent.SnapshotID
		// Another collector's clock may be ahead of ours.
		snapshot.TimestampMs = max(snapshot.TimestampMs, parent.TimestampMs+1, s.mirror.lastUpdated())
		if len(s.manifests) > 0 {
			before = parent.Summary.Properties
		}
	}
	snapshot.Summary = s.summary(c, before)
	slices.Reverse(s.written)
	var list bytes.Buffer
	newestFirst := append(s.written, s.kept...)
	err = iceberg.WriteManifestList(2, &list, s.id, snapshot.ParentSnapshotID, &s.sequence, 0, newestFirst)
	if err != nil {
		return err
	}
	if err := s.mirror.folder.Put(ctx, partKey(s.id, listPart), store.Bytes(list.Bytes())); err != nil {
		return err
	}
	s.manifests, err = iceberg.ReadManifestList(&list) // Only now do the new ones have their sequence numbers.
	if err != nil {
		return err
	}
	s.mirror.manifests.keepOnly(s.manifests)
	s.snapshots = append(s.snapshots, snapshot)
	if err := s.builder.AddSnapshot(&snapshot); err != nil {
		return err
	}
	return s.builder.SetSnapshotRef(icetable.MainBranch, s.id, icetable.BranchRef)
}

func (m *Mirror) lastUpdated() int64 {
	if m.head == nil {
		return 0
	}
	return m.head.LastUpdatedMillis()
}

func (s *nextSnapshot) summary(c *change, before iceberg.Properties) *icetable.Summary {
	total := func(name string) int64 {
		n, _ := strconv.ParseInt(before[name], 10, 64) // The first snapshot has none before it.
		return n
	}
	summary := &icetable.Summary{Operation: c.operation, Properties: iceberg.Properties{}}
	for name, n := range map[string]int64{
		deltaVersionProperty: c.deltaVersion,

		"added-data-files": s.added.files, "added-records": s.added.rows, "added-files-size": s.added.bytes,
		"deleted-data-files": s.removed.files, "deleted-records": s.removed.rows, "removed-files-size": s.removed.bytes,

		"total-data-files":   total("total-data-files") + s.added.files - s.removed.files,
		"total-records":      total("total-records") + s.added.rows - s.removed.rows,
		"total-files-size":   total("total-files-size") + s.added.bytes - s.removed.bytes,
		"total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	} {
		summary.Properties[name] = fmt.Sprint(n)
	}
	if c.incomplete {
		summary.Properties[incompleteProperty] = "true"
	}
	return summary
}
