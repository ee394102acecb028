package erase

import (
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestOnlyAPurgeLeavesNoByteOfTheValue(t *testing.T) {
	e := fullEstate(t, table.Delta)
	log := delta.NewTable(store.Sub(e.lake, "logs"))
	require.NoError(t, log.Refresh(t.Context()))
	require.NoError(t, log.Checkpoint(t.Context()))
	e.compact()
	observer := observe.New(observe.Options{Lake: e.lake, Watch: []string{observe.Self}})
	_, err := observer.Run(t.Context())
	require.NoError(t, err)
	actions := len(tabletest.Read(t, e.lake, observe.RawActions, "path"))

	mustRun(t, e.job(false))
	kinds := map[string]bool{}
	for _, key := range e.holders() {
		kinds[strings.Join(strings.Split(key, "/")[:2], "/")+" "+path.Ext(key)] = true
	}
	require.Subset(t, kinds, map[string]bool{
		"lake/logs .parquet": true, "lake/logs .json": true, "lake/logs .avro": true,
		"lake/rawactions .parquet": true, "lake/actionsnapshots .parquet": true,
	})

	mustRun(t, e.job(true))
	require.Empty(t, e.holders())
	e.requireErased()
	require.Len(t, tabletest.Read(t, e.lake, observe.RawActions, "path"), actions)
	_, err = observer.Run(t.Context())
	require.NoError(t, err)
	require.Empty(t, e.holders())
}

func TestAnArchiveKeepsNothingEvenWithoutAPurge(t *testing.T) {
	e := fullEstate(t, table.Hive)
	require.Contains(t, strings.Join(e.holders(), " "), "cold/_lakehouse/index/logs/")
	mustRun(t, e.job(false))
	require.Empty(t, e.holders())
}

func TestAPurgeRewritesAFileWhoseRowsAnotherEngineOnlyMarkedAsDeleted(t *testing.T) {
	e := newEstate(t, table.Delta)
	lines := strings.Fields(strings.Repeat("a ", 30))
	lines[3] = "gone user.id=" + victim
	e.logs.Commit(t, rowstest.Logs(lines...))
	log := delta.NewTable(store.Sub(e.lake, "logs"))
	_, err := log.Commit(t.Context(), func(s *delta.Snapshot) (*delta.Change, error) {
		marked := *s.Files()[0]
		marked.DeletionVector = &delta.DeletionVector{ // It has the rows 3, 4, 7, 11, 18 and 29.
			StorageType: "i", SizeInBytes: 44, Cardinality: 6,
			PathOrInlineDv: "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
		}
		return &delta.Change{Operation: "DELETE", Remove: s.Files(), Add: []*delta.Add{&marked}}, nil
	})
	require.NoError(t, err)
	mustRun(t, e.job(true))
	requireBodies(t, strings.Repeat("a ", 24), e.lake)
	require.Empty(t, e.holders())
}

func TestAFileThatACommitMayYetNameIsReportedUntilItCanGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t, table.Delta)
		e.logs.Commit(t, rowstest.Logs("a", "gone user.id="+victim))
		logs := tabletest.Open(t, e.lake, "logs")
		data, err := store.Get(t.Context(), logs.Store, logs.Files[0].Key)
		require.NoError(t, err)
		require.NoError(t, logs.Store.Put(t.Context(), "otel_date=2026-01-01/pending.parquet", store.Bytes(data)))

		_, err = run(t.Context(), e.job(true))
		require.ErrorContains(t, err, "pending.parquet; a commit may yet name them")
		require.ErrorContains(t, err, "run this again after 2000-01-01T01:00:01Z")
		time.Sleep(table.MinVacuumAge + time.Second)
		mustRun(t, e.job(true))
		require.Empty(t, e.holders())
	})
}

func TestAPurgeDeletesWhatAWriterLeftThatWasKilledJustNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t, table.Delta)
		e.logs.Commit(t, rowstest.Logs("a", "gone user.id="+victim))
		require.NoError(t, e.lake.Put(t.Context(), store.Unfinished+"/killed", store.Bytes([]byte(victim))))
		mustRun(t, e.job(true))
		unfinished, err := e.lake.List(t.Context(), store.Unfinished+"/", false)
		require.NoError(t, err)
		require.Empty(t, unfinished)
	})
}

func TestATableThatCannotBeJudgedKeepsItsPast(t *testing.T) {
	e := newEstate(t, table.Delta)
	bare := rowstest.Table{Root: e.lake, Ref: table.Delta.Ref("bare"), Schema: rowstest.NoSchema}
	bare.Commit(t, rowstest.Logs("a"))
	erasure, err := run(t.Context(), e.job(true))
	require.ErrorContains(t, err, "table bare in file:///data/lake: the condition cannot be judged")
	require.Contains(t, e.contents(), "lake/bare/"+delta.EntryKey(0))
	record := e.contents()[strings.TrimPrefix(erasure.RecordURL, "file:///data/")]
	require.Contains(t, record, "status: failed")
	require.Contains(t, record, "failed: location=file:///data/lake table=bare")
}
