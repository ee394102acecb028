package erase

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

// requireErased checks the rows and summaries of a fullEstate, and the files that its mirror shows.
func (e estate) requireErased() {
	e.Helper()
	requireBodies(e.T, "a b", e.lake, e.cold, e.replica)
	for _, root := range []store.Store{e.cold, e.replica} {
		require.Equal(e, []string{"w u 2"},
			tabletest.Read(e, root, "g_analytics_snapshot_users", "org", "user_id", "event_count"))
		require.Equal(e, []string{"2"}, tabletest.Read(e, root, "logs_sources", "event_count"))
	}
	logs := tabletest.Open(e, e.lake, "logs")
	if logs.Format == table.Hive {
		return
	}
	mirror, err := icebergtest.Newest(e.Context(), logs.Store)
	require.NoError(e, err)
	shown, err := icebergtest.Files(e.Context(), logs.Store, mirror.CurrentSnapshot())
	require.NoError(e, err)
	require.Len(e, shown, len(logs.Files))
	for _, f := range logs.Files {
		require.Contains(e, shown, f.Key)
	}
}

func TestCountingChangesNothing(t *testing.T) {
	e := fullEstate(t, table.Delta)
	before := e.contents()
	erasure, err := e.job(true).Count(t.Context())
	require.NoError(t, errors.Join(err, erasure.Err()))
	var found []string
	for _, target := range erasure.Targets {
		if target.Found.Files > 0 {
			found = append(found, fmt.Sprint(target.Location(), " ", target.Found.Dropped, " ", target.Found.Files))
		}
	}
	require.Equal(t, []string{"file:///data/lake 2 2", "file:///data/cold 2 1", "file:///data/replica 2 1"}, found)
	require.Equal(t, before, e.contents())
}

func TestEveryCopyIsErasedAndNoLaterJobBringsTheRowsBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, format table.Format) {
		e := fullEstate(t, format)
		mustRun(t, e.job(false))
		e.requireErased()
		e.archiveAndReplicate()
		e.requireErased()

		e.logs.Commit(t, rowstest.Logs("late"))
		e.archiveAndReplicate()
		requireBodies(t, "a b late", e.lake, e.cold, e.replica)
	})
}

func TestADayThatLosesAllItsLogsHasEmptySummaries(t *testing.T) {
	e := fullEstate(t, table.Delta)
	job := e.job(true)
	job.Condition = having("user.id", "u", victim)
	mustRun(t, job)
	e.archiveAndReplicate()
	requireBodies(t, "", e.lake, e.cold, e.replica)
	for _, name := range archive.SummaryTables {
		require.Empty(t, tabletest.Read(t, e.replica, name, "org"), name)
	}
}

func TestASummaryWhoseLogsHaveGoneIsErasedAsATable(t *testing.T) {
	e := fullEstate(t, table.Delta)
	e.expireArchivedLogs()
	mustRun(t, e.job(true))
	require.Equal(t, []string{"u"}, tabletest.Read(t, e.cold, "g_analytics_snapshot_users", "user_id"))
	require.Empty(t, e.holders())
}

func TestErasingAServiceSparesTheSummaryOfAHostWithItsName(t *testing.T) {
	e := newEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("gone service.name=db", "a service.name=backup host.name=db"))
	e.archiveAndReplicate()
	e.expireArchivedLogs()
	job := e.job(false)
	job.Condition = having("service.name", "db")
	mustRun(t, job)
	require.Equal(t, []string{"db backup"}, tabletest.Read(t, e.cold, "logs_sources", "source", "service"))
}

func TestASummaryWhoseLogsGoAfterTheCountIsErasedAsATable(t *testing.T) {
	e := fullEstate(t, table.Delta)
	erasure, err := e.job(true).Count(t.Context())
	require.NoError(t, err)
	e.expireArchivedLogs()
	require.NoError(t, erasure.Run(t.Context()))
	require.Empty(t, e.holders())
}

func TestAnArchivalJobThatReadTheRowsBeforeTheErasureDoesNotStoreThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t, table.Delta)
		e.logs.Commit(t, rowstest.Logs("a", "gone user.id="+victim))
		job, erase := e.archivalJob(), sync.OnceFunc(func() { mustRun(t, e.job(false)) })
		job.Progress = func(string, vector.Day) { erase() } // By then the job has its snapshot.
		_, err := job.Run(t.Context())
		require.NoError(t, err)
		requireBodies(t, "a", e.cold)
	})
}

func TestACompactionBetweenTheCountAndTheRunHidesNoRow(t *testing.T) {
	e := fullEstate(t, table.Delta)
	erasure, err := e.job(true).Count(t.Context())
	require.NoError(t, err)
	e.logs.Commit(t, rowstest.Logs("gone user.id="+victim))
	e.compact()
	require.NoError(t, erasure.Run(t.Context()))
	require.EqualValues(t, 3, erasure.Targets[0].Erased.Dropped)
	e.requireErased()
	require.Empty(t, e.holders())
}

func TestAnArchiveThatIsFirstWrittenAfterTheCountIsErasedToo(t *testing.T) {
	e := newEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("a user.id=u event.name=buy", "gone event.name=buy user.id="+victim))
	erasure, err := e.job(true).Count(t.Context())
	require.NoError(t, err)
	e.archiveAndReplicate()
	require.NoError(t, erasure.Run(t.Context()))
	requireBodies(t, "a", e.lake, e.cold, e.replica)
	require.Empty(t, e.holders())
}

func TestAnArchiveThatAppearsInTheLakeWhileItsTableIsErasedIsErasedToo(t *testing.T) {
	e := newEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("a user.id=u event.name=buy", "gone event.name=buy user.id="+victim))
	archival := e.archivalJob()
	archival.To = e.lake
	archiveOnce := sync.OnceValue(func() error {
		_, err := archival.Run(t.Context())
		return err
	})
	lake := tabletest.Watched{Store: e.lake, Before: func(_, key string) error {
		if strings.HasPrefix(key, "logs/") {
			return archiveOnce()
		}
		return nil
	}}
	mustRun(t, Job{Lake: lake, Condition: isVictim, Purge: true})
	require.Equal(t, []string{"a"}, tabletest.Read(t, e.lake, "archive.logs", "otel_body"))
	require.Empty(t, e.holders())
}

// A replica, and a lake that is an archive, go through the same steps as this archive. The simulation kills those.
func TestKilledAtAnyPointItIsFinishedByRunningItAgain(t *testing.T) {
	changes, step := 0, 1
	if testing.Short() {
		step = 3
	}
	for killed := true; killed; changes += step {
		synctest.Test(t, func(t *testing.T) {
			e := fullEstate(t, table.Delta)
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			die, job := tabletest.DieAfter(changes, kill), e.job(true)
			job.Lake = tabletest.Watched{Store: e.lake, Before: die}
			job.Copies[0] = tabletest.Watched{Store: e.cold, Before: die}
			_, err := run(ctx, job)
			killed = err != nil
			if changes%2 == 1 {
				time.Sleep(time.Minute)
				e.archiveAndReplicate() // The collectors go on meanwhile.
			}
			mustRun(t, e.job(true))
			e.requireErased()
			require.Empty(t, e.holders(), "killed after %d changes", changes)
		})
	}
	require.Greater(t, changes, 20)
}

func TestACopyThatFailsIsNamedAndStopsNoOther(t *testing.T) {
	e := fullEstate(t, table.Delta)
	job := e.job(false)
	job.Copies[0] = tabletest.Watched{Store: e.cold, Before: func(string, string) error { return errors.New("denied") }}
	_, err := run(t.Context(), job)
	require.ErrorContains(t, err, "table logs in file:///data/cold: denied")
	requireBodies(t, "a b", e.lake, e.replica)
}

func TestOneTableIsErasedWithItsCopies(t *testing.T) {
	e := fullEstate(t, table.Delta)
	other := e.logs
	other.Ref = table.Delta.Ref("other")
	other.Commit(t, rowstest.Logs("stays user.id="+victim))
	job := e.job(false)
	for name, fault := range map[string]string{"g_analytics": "delete from logs", "lgos": `has no table "lgos"`} {
		job.Table = name
		_, err := run(t.Context(), job)
		require.ErrorContains(t, err, fault)
	}
	job.Table = "Logs"
	mustRun(t, job)
	e.requireErased()
	require.Equal(t, []string{"stays"}, tabletest.Read(t, e.lake, "other", "otel_body"))
}

func TestTheRecordSaysWhenAndHowManyButNotWhose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fullEstate(t, table.Delta)
		erasure := mustRun(t, e.job(true))
		const key = "lake/audit_logs/erasure/default/job-2000-01-01T00:00:00Z.txt"
		require.Equal(t, e.disk.URL(key), erasure.RecordURL)
		require.Equal(t, []string{
			"job: erasure", "version: 1", "status: succeeded", "condition: attributes user.id",
			"started: 2000-01-01T00:00:00Z", "finished: 2000-01-01T00:00:00Z", "rows: 6",
			"found: location=file:///data/lake table=logs files=2 rows=2",
			"found: location=file:///data/cold table=logs files=1 rows=2",
			"found: location=file:///data/replica table=logs files=1 rows=2",
			"deleted: location=file:///data/lake table=logs files=2 rows=2",
			"deleted: location=file:///data/cold table=logs files=1 rows=2",
			"deleted: location=file:///data/replica table=logs files=1 rows=2",
			"purged: location=file:///data/lake table=logs", "",
		}, strings.Split(e.contents()[key], "\n"))
	})
}
