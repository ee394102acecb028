package rewriter_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// dropping returns the revision that deletes the rows of a name.
func dropping(name string) *rewriter.Revision {
	pick := func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
		ids, columns := roaring64.New(), append(table.Only(part.Schema, "name").Fields(), table.RowID)
		scan := scanner.Scan{Files: part.Files, Columns: arrow.NewSchema(columns, nil)}
		err := scanner.EachBatch(ctx, part, scan, func(batch arrow.RecordBatch, live []int32) error {
			for _, row := range live {
				if id, _ := vector.Int(batch.Column(1), int(row)); vector.Text(batch.Column(0), int(row)) == name {
					ids.Add(uint64(id))
				}
			}
			return nil
		})
		return part.Drop(ids), err
	}
	return &rewriter.Revision{Operation: table.Delete, Pick: pick}
}

func TestARevisionRewritesOnlyTheFilesThatItPicks(t *testing.T) {
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		tabletest.CommitNames(t, root, ref, "a x b", "untouched", "x x")
		before := tabletest.Open(t, root, "events").Files
		revision := dropping("x")
		for _, revision.DryRun = range []bool{true, false} {
			tabletest.RequireNames(t, root, "a x b untouched x x")
			done, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
			require.NoError(t, err)
			require.Equal(t, []int64{2, 2, 3}, []int64{done.Files, done.Rows, done.Dropped})
		}
		tabletest.RequireNames(t, root, "a b untouched")
		kept := table.Select(tabletest.Open(t, root, "events").Files, func(f table.File) bool {
			isSame := func(old table.File) bool { return old.Key == f.Key && old.Size == f.Size }
			return slices.ContainsFunc(before, isSame)
		})
		require.Len(t, kept, 1)
	})
}

// Each of these inline deletion vectors has the rows 3, 4, 7, 11 and 18, and one more.
const (
	withRow28 = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-)K"
	withRow29 = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
)

// markDeleted gives the only file of the table events a deletion vector, in place of any that it has.
func markDeleted(t *testing.T, root store.Store, inline string) {
	log := delta.NewTable(store.Sub(root, "events"))
	_, err := log.Commit(t.Context(), func(s *delta.Snapshot) (*delta.Change, error) {
		marked := *s.Files()[0]
		marked.DeletionVector = &delta.DeletionVector{
			StorageType: "i", SizeInBytes: 44, Cardinality: 6, PathOrInlineDv: inline,
		}
		return &delta.Change{Operation: "DELETE", Remove: s.Files(), Add: []*delta.Add{&marked}}, nil
	})
	require.NoError(t, err)
}

func TestAFileIsLookedAtAgainOnceAsManyOtherRowsAreDeleted(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, strings.Repeat("a ", 29)+"x")
	revision := dropping("x")
	for dropped, inline := range []string{withRow29, withRow28} { // as after a RESTORE and another DELETE
		markDeleted(t, root, inline)
		done, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
		require.NoError(t, err)
		require.EqualValues(t, dropped, done.Dropped)
	}
	tabletest.RequireNames(t, root, strings.Repeat("a ", 23))
}

func TestAFileWithADeletionVectorIsRevisedAfterADryRunHasPickedIt(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, "x"+strings.Repeat(" a", 29))
	markDeleted(t, root, withRow29)
	revision := dropping("x")
	for _, revision.DryRun = range []bool{true, false} {
		done, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
		require.NoError(t, err)
		require.EqualValues(t, 1, done.Dropped)
	}
	tabletest.RequireNames(t, root, strings.Repeat("a ", 23))
}

func TestAnArchivesEmptiedFileKeepsItsNameAndItsWritersPosition(t *testing.T) {
	root, ref := tabletest.Memory(), table.Hive.Ref("events")
	tabletest.CommitNames(t, root, ref, "x")
	key := tabletest.Open(t, root, "events").Files[0].Key
	_, err := dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
	require.NoError(t, err)
	require.Equal(t, key, tabletest.Open(t, root, "events").Files[0].Key)
	tabletest.RequireNames(t, root, "")

	sink := laketable.New(root, ref, 0).NewSink(table.SinkOptions{
		Schema: vector.SchemaOf[tabletest.Event](), Bookmarks: store.Sub(root, table.StateFolder+"test"),
	})
	require.NoError(t, sink.Open(t.Context()))
	position, err := sink.Position(t.Context(), "test")
	require.NoError(t, err)
	require.EqualValues(t, 1, position, "the writer would commit the row again")
}

func TestADeletionIsADataChangeAndLeavesNoEmptyFile(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, "x x")
	_, err := dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
	require.NoError(t, err)
	after := tabletest.Open(t, root, "events")
	require.Empty(t, after.Files)
	entry, err := store.Get(t.Context(), after.Store, delta.EntryKey(after.Version))
	require.NoError(t, err)
	for _, part := range []string{`"operation":"DELETE"`, `"numDeletedRows":"2"`, `"dataChange":true`} {
		require.Contains(t, string(entry), part)
	}
}

func TestARevisionThatAMergeOvertakesGoesRoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Delta.Ref("events")
		tabletest.CommitNames(t, root, ref, "a x", "b")
		racing := tabletest.AtFirstCommit(root, func() { require.NoError(t, tabletest.MergeAll(t, root)) })
		done, err := dropping("x").Run(t.Context(), laketable.New(racing, ref, 0))
		require.NoError(t, err)
		require.EqualValues(t, 1, done.Dropped)
		tabletest.RequireNames(t, root, "a b")
	})
}

func TestAMergeThatARevisionOvertakesRestoresNothingAndLeavesNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Delta.Ref("events")
		tabletest.CommitNames(t, root, ref, "a x", "b")
		racing := tabletest.AtFirstCommit(root, func() {
			_, err := dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
			require.NoError(t, err)
		})
		require.ErrorIs(t, tabletest.MergeAll(t, racing), table.ErrOvertaken)
		tabletest.RequireNames(t, root, "a b")
		stored, err := root.List(t.Context(), "events/otel_date=2026-01-01/", false)
		require.NoError(t, err)
		require.Len(t, stored, 3, "the two first files and the revision's, but not the merge's")
	})
}

func TestAnArchivesFileThatChangedSinceItWasReadIsLookedAtAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Hive.Ref("events")
		tabletest.CommitNames(t, root, ref, "a x y")
		revision := dropping("x")
		pick, other := revision.Pick, dropping("y")
		revision.Pick = func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
			picked, err := pick(ctx, part)
			_, otherErr := other.Run(ctx, laketable.New(root, ref, 0))
			return picked, errors.Join(err, otherErr)
		}
		_, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
		require.NoError(t, err)
		tabletest.RequireNames(t, root, "a")
	})
}

func TestTheFilesOfAnArchiveThatWereReplacedCountThoughAnotherFailed(t *testing.T) {
	root, ref := tabletest.Memory(), table.Hive.Ref("events")
	tabletest.CommitNames(t, root, ref, "a x", "b x", "c x")
	refused := tabletest.Open(t, root, "events").Files[1].Key
	refusing := tabletest.Watched{Store: root, Before: func(_, key string) error {
		if strings.HasSuffix(key, refused) {
			return errors.New("denied")
		}
		return nil
	}}
	done, err := dropping("x").Run(t.Context(), laketable.New(refusing, ref, 0))
	require.EqualError(t, err, "denied")
	require.Equal(t, []int64{2, 2}, []int64{done.Files, done.Dropped})
}

func TestADryRunThatGoesRoundAgainCountsEachRowOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Hive.Ref("events")
		const twoParts = 257
		tabletest.CommitNames(t, root, ref, slices.Repeat([]string{"x"}, twoParts)...)
		revision := dropping("x")
		pick := revision.Pick
		revision.DryRun = true
		revision.Pick = func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
			if len(part.Files) == 1 { // Retention takes the second part before it is read.
				require.NoError(t, laketable.New(root, ref, 0).Commit(ctx, table.Commit{Remove: part.Files}))
			}
			return pick(ctx, part)
		}
		done, err := revision.Run(t.Context(), laketable.New(root, ref, 0))
		require.NoError(t, err)
		require.EqualValues(t, twoParts-1, done.Dropped)
	})
}

func TestARevisionNamesWhatStopsIt(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, "a x")
	events := tabletest.Open(t, root, "events")
	_, err := delta.NewTable(events.Store).Commit(t.Context(), func(s *delta.Snapshot) (*delta.Change, error) {
		metadata := s.Metadata.WithProperty("delta.appendOnly", "true")
		return &delta.Change{Operation: "SET TBLPROPERTIES", Metadata: &metadata}, nil
	})
	require.NoError(t, err)
	_, err = dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
	require.ErrorContains(t, err, "delta.appendOnly forbids")

	require.NoError(t, events.Store.Delete(t.Context(), events.Files[0].Key))
	_, err = dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
	require.ErrorContains(t, err, "verify --repair")
}

// earlyStat dates an object as some S3 servers do in a look-up: by the second in which its upload began.
type earlyStat struct{ store.Store }

func (s earlyStat) Stat(ctx context.Context, key string) (store.Object, error) {
	object, err := s.Store.Stat(ctx, key)
	object.Modified = object.Modified.Add(-5 * time.Second)
	return object, err
}

func TestAnArchivesFileIsRewrittenThoughALookUpDatesItEarlierThanAListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Hive.Ref("events")
		tabletest.CommitNames(t, root, ref, "a x")
		_, err := dropping("x").Run(t.Context(), laketable.New(earlyStat{root}, ref, 0))
		require.NoError(t, err)
		tabletest.RequireNames(t, root, "a")
	})
}
