package iceberg

import (
	"testing"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// checkpoint returns the version that it was written at.
func (l lake) checkpoint() int64 {
	log := l.log()
	require.NoError(l, log.Checkpoint(l.Context()))
	return log.Version
}

// publishWithout publishes after the entries before a version have been cleaned up.
func (l lake) publishWithout(before int64) icetable.Metadata {
	history := l.history()
	for version := range before {
		require.NoError(l, l.folder.Delete(l.Context(), delta.EntryKey(version)))
	}
	_, err := l.mirror.Publish(l.Context())
	require.NoError(l, err)
	return l.checkAgainst(history)
}

func TestAcrossACleanedUpLogFilesThatCanHoldOnlyNewRowsAreAppends(t *testing.T) {
	l := newLake(t)
	l.append(1, "shown")
	l.publish()
	l.append(1, "merged with a shown row")
	l.append(2, "merged with")
	l.append(2, "new", "rows")
	l.merge()
	l.append(1, "never", "merged", "at", "all")

	metadata := l.publishWithout(l.checkpoint())
	require.Equal(t, []string{"append 1", "overwrite 2", "append 9"}, steps(metadata))
	require.Equal(t, []int64{3, 4}, l.readIncrementally(metadata))
}

func TestAcrossACleanedUpLogAnotherEnginesFileIsAnAppendOnlyIfNoneWasRemoved(t *testing.T) {
	for drops, want := range map[bool]string{false: "append 31", true: "overwrite 30"} {
		l := newLake(t)
		l.append(1, "shown")
		l.publish()
		theirs := *l.appendThirty(2)
		theirs.Tags = nil
		l.commitAsAnother(delta.Action{Add: &theirs})
		if drops {
			l.drop(1)
		}
		require.Equal(t, []string{"append 1", want}, steps(l.publishWithout(l.checkpoint())))
	}
}

func TestWhatIsLeftOfACleanedUpLogIsFollowed(t *testing.T) {
	l := newLake(t)
	l.append(1, "shown")
	l.publish()
	l.append(1, "a")
	oldest := l.checkpoint()
	l.append(1, "b", "c")
	l.merge()
	l.checkpoint()
	l.append(1, "d", "e", "f")

	metadata := l.publishWithout(oldest)
	require.Equal(t, []string{"append 1", "append 2", "append 4", "replace 4", "append 7"}, steps(metadata))
	require.Equal(t, []int64{1, 2, 3}, l.readIncrementally(metadata))
}

func TestADeletionVectorInTheOldestCheckpointIsWithheld(t *testing.T) {
	l := newLake(t)
	whole := l.appendThirty(1)
	l.publish()
	l.deleteSix(whole)
	l.append(1, "a")
	oldest := l.checkpoint()
	l.append(1, "b", "c")
	l.merge()

	want := []string{"append 30", "delete 0", "append 1", "append 3", "overwrite 27"}
	require.Equal(t, want, steps(l.publishWithout(oldest)))
}

func TestALogOfOnlyACheckpointIsMirrored(t *testing.T) {
	l := newLake(t)
	l.append(1, "shown")
	l.publish()
	l.append(1, "a")
	require.Equal(t, []string{"append 1", "append 2"}, steps(l.publishWithout(l.checkpoint()+1)))
}

func TestAPurgesSealIsCrossedAsAGap(t *testing.T) {
	for _, sealed := range []int64{1, 2, 3} { // The first is the last that the mirror has.
		l := newLake(t)
		l.append(1, "shown")
		l.publish()
		l.append(1, "a")
		l.checkpoint()
		l.append(1, "b")
		l.append(1, "c")
		l.checkpoint()
		l.append(1, "d")
		history := l.history()
		tabletest.Seal(t, l.folder, sealed)
		status, err := l.mirror.Publish(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, len(history)-1, status.DeltaVersion)
		require.NotContains(t, operations(l.checkAgainst(history)), "overwrite")
	}
}
