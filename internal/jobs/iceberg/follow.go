package iceberg

import (
	"context"
	"slices"
	"strings"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// One publish covers at most maxEntries of the log, unless it must outlast a deletion vector.
const maxEntries = 256

// change is what some entries of the log did to the table's files. It becomes one snapshot.
type change struct {
	operation    icetable.Operation
	deltaVersion int64
	// Both are by the file's key. A removed one has its partition values, if the log gave them.
	added, removed map[string]*delta.Add
	// mayRepeat says that a file may be added though it is live, as another engine does to change its statistics.
	mayRepeat bool
	// incomplete says that the snapshot lacks some of its version's files, and so may not end a publish.
	incomplete bool
}

func newChange(operation icetable.Operation, version int64) *change {
	return &change{
		operation: operation, deltaVersion: version, added: map[string]*delta.Add{}, removed: map[string]*delta.Add{},
	}
}

// markAsEdit gives its operation to a change that is neither an append nor a compaction.
func (c *change) markAsEdit() {
	c.operation = icetable.OpOverwrite
	if len(c.added) == 0 {
		c.operation = icetable.OpDelete
	}
}

// follow adds the log's new entries to the next version.
func (v *nextVersion) follow(ctx context.Context) error {
	base := v.mirror.head
	version, sum := base.number(deltaVersionProperty), base.number(deltaSumProperty)
	entries, unbroken, err := v.mirror.entriesAfter(ctx, version, sum)
	if err == nil && v.mirror.rewriteFilesOfDeltaRS(ctx, entries) {
		entries, unbroken, err = v.mirror.entriesAfter(ctx, version, sum)
	}
	if err != nil || unbroken && len(entries) == 0 {
		return err
	}
	v.manifests, err = v.mirror.readList(ctx, base.CurrentSnapshot())
	if err != nil {
		return err
	}
	if unbroken && !hasDeletions(entries[0]) {
		return v.followUpToDeletions(ctx, entries)
	}
	log, err := v.mirror.prepareTable(ctx)
	if err != nil {
		return err
	}
	if unbroken {
		return v.followPastDeletions(ctx, version, sum, log.Snapshot)
	}
	return v.crossGap(ctx, version, log.Snapshot)
}

// followUpToDeletions leaves a deletion vector to the next publish, so that it holds back nothing that came before.
func (v *nextVersion) followUpToDeletions(ctx context.Context, entries []*delta.Entry) error {
	v.behind = len(entries) >= maxEntries
	if at := slices.IndexFunc(entries, hasDeletions); at >= 0 {
		entries, v.behind = entries[:at], true
	}
	for _, entry := range entries {
		if err := v.addEntry(ctx, entry); err != nil {
			return err
		}
	}
	last := entries[len(entries)-1]
	return v.endAt(ctx, last.Version, last.Sum)
}

// addEntry makes a snapshot of an entry. An append waits for those that follow it.
func (v *nextVersion) addEntry(ctx context.Context, entry *delta.Entry) error {
	c, err := v.mirror.changeOf(entry)
	if err != nil {
		return err
	}
	v.withhold(c)
	if c.operation != icetable.OpAppend || hasMetadata(entry) {
		if err := v.flushAppends(ctx); err != nil {
			return err
		}
	}
	if err := v.applyMetadata(entry); err != nil {
		return err
	}
	if c.operation != icetable.OpAppend {
		return v.addSnapshot(ctx, c)
	}
	v.appends = c.after(v.appends)
	return nil
}

func (v *nextVersion) flushAppends(ctx context.Context) error {
	appends := v.appends
	v.appends = nil
	return v.addSnapshot(ctx, appends)
}

// endAt ends the next version at an entry of the log. No file may be withheld there.
func (v *nextVersion) endAt(ctx context.Context, version, sum int64) error {
	if err := v.flushAppends(ctx); err != nil {
		return err
	}
	// Dropping a withheld file changes no manifest, but the newest snapshot must name a version that it shows in full.
	if v.snapshots[len(v.snapshots)-1].Summary.Properties[incompleteProperty] != "" {
		if err := v.writeSnapshot(ctx, newChange(icetable.OpAppend, version)); err != nil {
			return err
		}
	}
	return v.cover(version, sum)
}

// after joins an append to those before it, which may be nil.
func (c *change) after(earlier *change) *change {
	if earlier == nil {
		return c
	}
	for key, add := range c.added {
		earlier.added[key] = add
	}
	earlier.deltaVersion, earlier.incomplete = c.deltaVersion, c.incomplete
	earlier.mayRepeat = earlier.mayRepeat || c.mayRepeat
	return earlier
}

func hasMetadata(entry *delta.Entry) bool {
	return slices.ContainsFunc(entry.Lines, func(l delta.Line) bool { return l.Metadata != nil })
}

func (v *nextVersion) applyMetadata(entry *delta.Entry) error {
	changed := delta.NewSnapshot()
	changed.Apply(entry)
	if err := changed.CheckReadable(); err != nil || !hasMetadata(entry) {
		return err
	}
	return v.setColumns(changed.Metadata)
}

func (m *Mirror) changeOf(entry *delta.Entry) (*change, error) {
	c, changesRows := newChange(icetable.OpOverwrite, entry.Version), false
	c.mayRepeat = !strings.HasPrefix(entry.Info().Text("engineInfo"), "Lakehouse/")
	for _, line := range entry.Lines {
		file, into := line.Add, c.added
		if remove := line.Remove; remove != nil {
			file = &delta.Add{Path: remove.Path, PartitionValues: remove.PartitionValues, DataChange: remove.DataChange}
			into = c.removed
		}
		if file == nil {
			continue
		}
		key, err := file.Key(m.url())
		if err != nil {
			return nil, err
		}
		into[key], changesRows = file, changesRows || file.DataChange
	}
	for key := range c.added {
		delete(c.removed, key) // A file that an entry both removes and adds stays.
	}
	switch {
	case len(c.removed) == 0 && (changesRows || len(c.added) == 0):
		c.operation = icetable.OpAppend
	case !changesRows:
		c.operation = icetable.OpReplace
	default:
		c.markAsEdit()
	}
	return c, nil
}

// entriesAfter reads the log on from a known entry. The log is broken if that entry has gone, has another sum, or
// leads to a gap. The known entry is checked last. Clean-up deletes the oldest entries first, so if it is still
// there, then the first later entry that was missing marked the end of the log.
func (m *Mirror) entriesAfter(
	ctx context.Context, version, sum int64,
) (entries []*delta.Entry, unbroken bool, _ error) {
	entries, atGap, err := delta.ReadAfter(ctx, m.folder, version, maxEntries)
	if atGap || err != nil {
		return nil, false, err
	}
	known, err := delta.FindEntry(ctx, m.folder, version)
	if known == nil {
		return nil, false, err
	}
	// In a power cut, the mirror must not outlive the commits that it shows.
	return entries, known.Sum == sum, m.folder.Sync(delta.EntryKey(version))
}
