package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	icetable "github.com/apache/iceberg-go/table"
)

// bringLevel commits to the catalog what its copy lacks, and then gives the copy its right location.
func (c *Catalog) bringLevel(ctx context.Context, m *Mirror, theirs *head) error {
	if theirs.number(formatProperty) == 0 {
		return fmt.Errorf("the catalog has another table named %s; choose another namespace", m.ref.Folder)
	}
	if theirs.TableUUID() != m.head.TableUUID() {
		return fmt.Errorf("the catalog has another mirror of this name; choose another namespace, or %s",
			m.registerAnew())
	}
	if hasForeignCommit(theirs) {
		return fmt.Errorf("%w in the catalog; %s", errForeignCommit, m.registerAnew())
	}
	if err := m.pin(ctx, pinKey, theirs.number(versionProperty)); err != nil {
		return err
	}
	if theirs.number(versionProperty) < m.head.version {
		if err := c.commit(ctx, m, theirs); err != nil {
			return err
		}
	}
	return c.relocate(ctx, m, theirs.Location())
}

// commit succeeds only if the catalog's copy is as it was read.
func (c *Catalog) commit(ctx context.Context, m *Mirror, theirs *head) error {
	if err := m.pin(ctx, offeredKey, m.head.version); err != nil {
		return err
	}
	conditions := []icetable.Requirement{
		icetable.AssertTableUUID(theirs.TableUUID()), icetable.AssertCurrentSchemaID(theirs.CurrentSchema().ID),
		icetable.AssertRefSnapshotID(icetable.MainBranch, &theirs.CurrentSnapshot().SnapshotID),
	}
	if _, _, err := c.client.CommitTable(ctx, c.nameOf(m), conditions, updatesFrom(theirs, m.head)); err != nil {
		return err
	}
	return m.pin(ctx, pinKey, m.head.version)
}

// hasForeignCommit looks for the changes that one of our commits would undo or contradict.
func hasForeignCommit(h *head) bool {
	for name := range h.Refs() {
		if name != icetable.MainBranch {
			return true // A tag or a branch would go with its snapshot, when that expires.
		}
	}
	isForeign := func(s icetable.Snapshot) bool {
		return s.Summary == nil || s.Summary.Properties[deltaVersionProperty] == ""
	}
	current := h.CurrentSnapshot()
	return current == nil || current.SnapshotID != h.number(snapshotProperty) ||
		int64(h.CurrentSchema().ID) != h.number(schemaProperty) || h.DefaultPartitionSpec() != 0 ||
		slices.ContainsFunc(h.Snapshots(), isForeign)
}

// Iceberg's libraries refuse a snapshot that is over a minute older than the table's last update. Any commit in the
// catalog is such an update, even a change of a property. So the copy of a snapshot is dated at most this much earlier.
const mostBackdated = 30 * time.Second

func updatesFrom(theirs, ours *head) (updates []icetable.Update) {
	for _, schema := range ours.Schemas() {
		if schema.ID >= len(theirs.Schemas()) {
			updates = append(updates, icetable.NewAddSchemaUpdate(schema))
		}
	}
	updates = append(updates, icetable.NewSetCurrentSchemaUpdate(ours.CurrentSchema().ID))
	previous := max(theirs.LastUpdatedMillis()-mostBackdated.Milliseconds(), theirs.CurrentSnapshot().TimestampMs)
	for _, snapshot := range ours.Snapshots() {
		if snapshot.SequenceNumber > theirs.LastSequenceNumber() {
			snapshot.TimestampMs = max(snapshot.TimestampMs, previous+1)
			previous = snapshot.TimestampMs
			updates = append(updates, icetable.NewAddSnapshotUpdate(&snapshot))
		}
	}
	newest, properties := ours.CurrentSnapshot().SnapshotID, maps.Clone(ours.Properties())
	if theirs.Properties()[vectorisedProperty] != "" {
		delete(properties, vectorisedProperty) // The catalog's users know their engines.
	}
	updates = append(updates,
		icetable.NewSetSnapshotRefUpdate(icetable.MainBranch, newest, icetable.BranchRef, 0, 0, 0),
		icetable.NewSetPropertiesUpdate(properties))
	for _, snapshot := range theirs.Snapshots() {
		if ours.SnapshotByID(snapshot.SnapshotID) == nil {
			// One to an update, since Iceberg's Java library before 1.9 takes no more.
			updates = append(updates, icetable.NewRemoveSnapshotsUpdate([]int64{snapshot.SnapshotID}, false))
		}
	}
	return updates
}
