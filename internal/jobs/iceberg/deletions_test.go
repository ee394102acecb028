package iceberg

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// appendThirty returns a new file, whose rows are named by their numbers.
func (l lake) appendThirty(date vector.Day) *delta.Add {
	names := make([]string, 30)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	l.append(date, names...)
	entry, err := delta.FindEntry(l.Context(), l.folder, l.log().Version)
	require.NoError(l, err)
	return entry.Lines[slices.IndexFunc(entry.Lines, func(line delta.Line) bool { return line.Add != nil })].Add
}

// deleteSix gives a file a vector that deletes rows 3, 4, 7, 11, 18 and 29.
func (l lake) deleteSix(whole *delta.Add) *delta.Add {
	marked := *whole
	marked.DeletionVector = &delta.DeletionVector{
		StorageType: "i", SizeInBytes: 44, Cardinality: 6,
		PathOrInlineDv: "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
	}
	l.commitAsAnother(removal(whole), delta.Action{Add: &marked})
	return &marked
}

func removal(add *delta.Add) delta.Action {
	return delta.Action{Remove: &delta.Remove{Path: add.Path, DeletionVector: add.DeletionVector, DataChange: true}}
}

// steps describes each snapshot by its operation and its total of rows.
func steps(metadata icetable.Metadata) (all []string) {
	for _, s := range metadata.Snapshots() {
		all = append(all, fmt.Sprint(s.Summary.Operation, " ", s.Summary.Properties["total-records"]))
	}
	return all
}

// readIncrementally returns the number of rows in each file that an incremental reader gets after the first snapshot.
func (l lake) readIncrementally(metadata icetable.Metadata) (rows []int64) {
	for _, s := range metadata.Snapshots()[1:] {
		entries, err := icebergtest.Entries(l.Context(), l.folder, &s)
		require.NoError(l, err)
		for _, entry := range entries {
			isNew := entry.Status() == iceberg.EntryStatusADDED && entry.SnapshotID() == s.SnapshotID
			if isNew && s.Summary.Operation == icetable.OpAppend {
				rows = append(rows, entry.DataFile().Count())
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func TestAFileWithADeletionVectorIsRewrittenAndRowsAppendedMeanwhileAreAppends(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.append(1, "before")
	l.deleteSix(whole)
	l.append(1, "after", "after")

	metadata := l.publish()
	require.Equal(t, []string{"append 30", "append 31", "delete 1", "append 3", "overwrite 27"}, steps(metadata))
	require.Equal(t, []int64{1, 2}, l.readIncrementally(metadata))
	require.NotContains(t, tabletest.Read(t, l.root, "t", "name"), "29")
	for logged := range metadata.SnapshotLogs() {
		summary := metadata.SnapshotByID(logged.SnapshotID).Summary.Properties
		require.NotContains(t, summary, incompleteProperty, "travel by time finds only complete snapshots")
	}
}

func TestRowsThatWereMergedWithAFileThatHasADeletionVectorAreAppends(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.deleteSix(whole)
	l.append(1, "a")
	l.append(1, "b", "c")
	l.merge()
	l.append(1, "d", "e", "f")

	metadata := l.publish()
	require.Equal(t, []string{"append 30", "delete 0", "append 3", "overwrite 27", "append 30"}, steps(metadata))
	require.Equal(t, []int64{1, 2, 3}, l.readIncrementally(metadata))
}

func TestAFileThatIsAppendedAndLosesRowsWhileAnotherIsWithheldIsAnAppend(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.deleteSix(whole)
	l.deleteSix(l.appendThirty(2))

	want := []string{"append 30", "delete 0", "append 30", "delete 0", "overwrite 24", "overwrite 48"}
	require.Equal(t, want, steps(l.publish()))
}

func TestAWithheldFileMayBeRestoredOrDropped(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.commitAsAnother(removal(l.deleteSix(whole)), delta.Action{Add: whole})
	require.Equal(t, []string{"append 30", "delete 0", "overwrite 30"}, steps(l.publish()))

	l.commitAsAnother(removal(l.deleteSix(whole)))
	metadata := l.publish()
	require.Equal(t, []string{"delete 0", "append 0"}, steps(metadata)[3:])
	require.Empty(t, l.readIncrementally(metadata))
}

func TestAMirrorThatIsHeldBackPublishesNothingAndMissesNoAppend(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.deleteSix(whole)
	data, err := store.Get(t.Context(), l.folder, whole.Path)
	require.NoError(t, err)
	require.NoError(t, l.folder.Delete(t.Context(), whole.Path))
	for range maxEntries + 1 {
		l.append(2, "a")
	}
	_, err = l.mirror.Publish(t.Context())
	require.ErrorContains(t, err, "the mirror is held back")

	require.NoError(t, l.folder.Put(t.Context(), whole.Path, store.Bytes(data)))
	require.Equal(t, []string{"append 30", "delete 0", "append 257", "overwrite 281"}, steps(l.publish()))
	require.EqualValues(t, 2, l.mirror.head.version)
}

func TestAFileThatIsWithheldForMoreSnapshotsThanAreKeptEndsInASkip(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow; make race runs it")
	}
	l := newLake(t)
	whole, other := l.appendThirty(1), l.appendThirty(2)
	first := l.publish().CurrentSnapshot().SnapshotID
	l.deleteSix(whole)
	var actions []delta.Action
	for range maxSnapshots/2 + maxEntries {
		actions = append(actions, removal(other), delta.Action{Add: other})
	}
	version := l.log().Version
	for i, action := range actions {
		l.commitAt(version+1+int64(i), action)
	}

	metadata := l.publish()
	require.Nil(t, metadata.SnapshotByID(first), "a reader must notice that it cannot read on")
	require.Less(t, metadata.LastSequenceNumber(), int64(maxSnapshots+maxEntries))
	require.Equal(t, "54", metadata.CurrentSnapshot().Summary.Properties["total-records"])
}
