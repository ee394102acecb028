package iceberg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// One publish covers at most maxEntries of the log, and reads entriesAtOnce side by side.
const maxEntries, entriesAtOnce = 256, 16

// change is what some entries of the log did to the table's files. It becomes one snapshot.
type change struct {
	operation    icetable.Operation
	deltaVersion int64
	// Both are by the file's key. A removed one has its partition values, if the log gave them.
	added, removed map[string]*delta.Add
	// mayRepeat says that a file may be added though it is live, as another engine does to change its statistics.
	mayRepeat bool
}

func newChange(operation icetable.Operation, version int64) *change {
	return &change{
		operation: operation, deltaVersion: version, added: map[string]*delta.Add{}, removed: map[string]*delta.Add{},
	}
}

// follow adds the log's new entries to the draft. Where they cannot be followed, it compares the files instead.
func (d *draft) follow(ctx context.Context) error {
	base := d.mirror.head
	version, sum := base.number(deltaVersionProperty), base.number(deltaSumProperty)
	entries, unbroken, err := d.mirror.entriesAfter(ctx, version, sum)
	if err != nil || unbroken && len(entries) == 0 {
		return err
	}
	d.manifests, err = d.mirror.readList(ctx, base.CurrentSnapshot())
	if err != nil {
		return err
	}
	if !unbroken || hasDeletions(entries[0]) {
		return d.compare(ctx, false)
	}
	d.behind = len(entries) >= maxEntries
	if at := slices.IndexFunc(entries, hasDeletions); at >= 0 {
		entries, d.behind = entries[:at], true
	}
	var appends *change // A run of them is one snapshot.
	for _, entry := range entries {
		next, err := d.mirror.changeOf(entry)
		if err != nil {
			return err
		}
		if next.operation != icetable.OpAppend || hasMetadata(entry) {
			if err := d.addSnapshot(ctx, appends); err != nil {
				return err
			}
			appends = nil
		}
		if err := d.applyMetadata(entry); err != nil {
			return err
		}
		if next.operation == icetable.OpAppend {
			appends = next.after(appends)
		} else if err := d.addSnapshot(ctx, next); err != nil {
			return err
		}
	}
	last := entries[len(entries)-1]
	return cmp.Or(d.addSnapshot(ctx, appends), d.cover(last.Version, last.Sum))
}

// after joins an append to those before it, which may be nil.
func (c *change) after(earlier *change) *change {
	if earlier == nil {
		return c
	}
	for key, add := range c.added {
		earlier.added[key] = add
	}
	earlier.deltaVersion, earlier.mayRepeat = c.deltaVersion, earlier.mayRepeat || c.mayRepeat
	return earlier
}

func hasDeletions(entry *delta.Entry) bool {
	hasVector := func(l delta.Line) bool { return l.Add != nil && l.Add.DeletionVector != nil }
	return slices.ContainsFunc(entry.Lines, hasVector)
}

func hasMetadata(entry *delta.Entry) bool {
	return slices.ContainsFunc(entry.Lines, func(l delta.Line) bool { return l.Metadata != nil })
}

func (d *draft) applyMetadata(entry *delta.Entry) error {
	changed := delta.NewSnapshot()
	changed.Apply(entry)
	if err := changed.CheckReadable(); err != nil || !hasMetadata(entry) {
		return err
	}
	return d.setColumns(changed.Metadata)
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
	case len(c.added) == 0:
		c.operation = icetable.OpDelete
	}
	return c, nil
}

// entriesAfter reads the log on from a known entry. The log is broken if that entry has gone, or has another sum.
// The known entry is checked last. Clean-up deletes the oldest entries first, so if it is still
// there, then the first later entry that was missing marked the end of the log, and no gap.
func (m *Mirror) entriesAfter(
	ctx context.Context, version, sum int64,
) (entries []*delta.Entry, unbroken bool, _ error) {
	for count, more := 1, true; more && len(entries) < maxEntries; count = min(2*count, entriesAtOnce) {
		some, err := delta.ReadEntries(ctx, m.folder, version+int64(len(entries))+1, count)
		if err != nil {
			return nil, false, err
		}
		entries, more = append(entries, some...), len(some) == count
	}
	known, err := delta.ReadEntry(ctx, m.folder, version)
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	// In a power cut, the mirror must not outlive the commits that it shows.
	return entries, known.Sum == sum, m.folder.Sync(delta.EntryKey(version))
}
