package rewriter_test

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// A small file of an archive is read twice: for its footer, and for its rows.
const footerRead, rowsRead = 1, 2

// droppingAtRead returns a store in whose archive another process deletes a name just before a read.
func droppingAtRead(t *testing.T, root store.Store, nth int64, name string) store.Store {
	return tabletest.BeforeRead(root, nth, func() {
		_, err := dropping(name).Run(t.Context(), laketable.New(root, table.Hive.Ref("events"), 0))
		require.NoError(t, err)
	})
}

func scanArchive(t *testing.T, root store.Store) error {
	events := tabletest.Open(t, root, "events")
	ignore := func(arrow.RecordBatch, []int32) error { return nil }
	return scanner.EachBatch(t.Context(), events, scanner.Scan{Files: events.Files}, ignore)
}

func TestAFileThatIsRewrittenUnderItsReaderIsToldFromADamagedOne(t *testing.T) {
	for _, nth := range []int64{footerRead, rowsRead} {
		root := tabletest.Memory()
		tabletest.CommitNames(t, root, table.Hive.Ref("events"), "a x")
		key := hive.TableFolder("events") + tabletest.Open(t, root, "events").Files[0].Key
		err := scanArchive(t, droppingAtRead(t, root, nth, "x"))
		require.ErrorIs(t, err, table.ErrRewritten)
		require.EqualError(t, err, root.URL(key)+": "+table.ErrRewritten.Error())
		require.NoError(t, scanArchive(t, root))

		require.NoError(t, root.Put(t.Context(), key, store.Bytes([]byte("no Parquet at all"))))
		err = scanArchive(t, root)
		require.ErrorContains(t, err, root.URL(key))
		require.Equal(t, 1, strings.Count(err.Error(), key), err)
		require.NotErrorIs(t, err, table.ErrRewritten)
	}
}

func TestARevisionGoesRoundAgainForAFileThatIsRewrittenUnderIt(t *testing.T) {
	for _, nth := range []int64{footerRead, rowsRead} {
		synctest.Test(t, func(t *testing.T) {
			root, ref := tabletest.Memory(), table.Hive.Ref("events")
			tabletest.CommitNames(t, root, ref, "a x y")
			_, err := dropping("x").Run(t.Context(), laketable.New(droppingAtRead(t, root, nth, "y"), ref, 0))
			require.NoError(t, err)
			tabletest.RequireNames(t, root, "a")
		})
	}
}

func TestTheFooterOfARewrittenFileIsNotCalledDamaged(t *testing.T) {
	root, ref := tabletest.Memory(), table.Hive.Ref("events")
	tabletest.CommitNames(t, root, ref, "a")
	before := tabletest.Open(t, root, "events")
	tabletest.RewriteAll(t, root, ref)
	_, err := scanner.Footer(t.Context(), before, before.Files[0])
	require.ErrorIs(t, err, table.ErrRewritten)
}

func TestTwoRevisionsOfOneFileDoNotUndoEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Hive.Ref("events")
		tabletest.CommitNames(t, root, ref, "a x y")
		other := sync.OnceValue(func() error {
			_, err := dropping("y").Run(t.Context(), laketable.New(root, ref, 0))
			return err
		})
		atTheLastMoment := tabletest.Watched{Store: root, Before: func(string, string) error { return other() }}
		_, err := dropping("x").Run(t.Context(), laketable.New(atTheLastMoment, ref, 0))
		require.NoError(t, err)
		tabletest.RequireNames(t, root, "a")
	})
}

func TestAnEarlierViewOfAnArchiveKeepsAFileThatWasRewrittenSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, ref := tabletest.Memory(), table.Hive.Ref("events")
		tabletest.CommitNames(t, root, ref, "a b x")
		earlier := time.Now()
		time.Sleep(time.Hour)
		tabletest.CommitNames(t, root, ref, "c")
		_, err := dropping("x").Run(t.Context(), laketable.New(root, ref, 0))
		require.NoError(t, err)

		then, err := laketable.Open(t.Context(), root, ref, table.View{AsOf: earlier})
		require.NoError(t, err)
		rows, _ := table.RowsOf(then.Files)
		require.EqualValues(t, 2, rows)
	})
}
