package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func (e estate) putRequest(key, line string) {
	payload, err := rowstest.Logs(line).Proto()
	require.NoError(e, err)
	require.NoError(e, e.disk.Put(e.Context(), key, store.Bytes(payload)))
}

func TestEachKeptRequestThatHoldsTheValueIsNamedAndStopsNothing(t *testing.T) {
	e := fullEstate(t, table.Delta)
	held := []string{
		"lake/_lakehouse/set-aside/logs/1.logs.pb", "lake/_journal/lakehouse/1.journal.damaged",
		"journal/2.journal.damaged",
	}
	for _, key := range held {
		e.putRequest(key, "gone user.id="+victim)
	}
	e.putRequest("lake/_lakehouse/set-aside/logs/clean.logs.pb", "a user.id=u")
	e.putRequest("journal/clean.journal.damaged", "a user.id=u")
	e.putRequest("journal/live.journal", "gone user.id="+victim)
	job := e.job(true)
	job.Journals = []store.Store{store.Sub(e.disk, "journal"), store.Sub(e.lake, "_journal/lakehouse")}

	erasure, err := run(t.Context(), job)
	require.Error(t, err)
	require.Len(t, strings.Split(err.Error(), "\n"), len(held))
	record := e.contents()[strings.TrimPrefix(erasure.RecordURL, "file:///data/")]
	require.Contains(t, record, "status: failed")
	for _, key := range held {
		require.ErrorContains(t, err, e.disk.URL(key)+" holds the value")
		require.Contains(t, record, "left: file="+e.disk.URL(key))
		require.NoError(t, e.disk.Delete(t.Context(), key))
	}
	require.Equal(t, []string{"journal/live.journal"}, e.holders())
	mustRun(t, job)
}

func TestARequestThatIsSetAsideAfterTheCountIsNamed(t *testing.T) {
	e := fullEstate(t, table.Delta)
	job := e.job(false)
	job.Condition = holding(strings.ToUpper(victim))
	erasure, err := job.Count(t.Context())
	require.NoError(t, err)
	require.NoError(t, erasure.Err())
	e.putRequest("lake/_lakehouse/set-aside/traces/1.logs.pb", "to:"+victim)
	require.ErrorContains(t, erasure.Run(t.Context()), "the set-aside request file:///data/lake/_lakehouse/set-aside/")

	job.Table = "logs"
	mustRun(t, job)

	e.putRequest("lake/_lakehouse/set-aside/no.table/1.logs.pb", "to:"+victim)
	_, err = run(t.Context(), job)
	require.ErrorContains(t, err, "no.table/1.logs.pb holds the value")

	e.putRequest("lake/_lakehouse/set-aside/logs/passed/1.logs.pb", "to:"+victim)
	_, err = run(t.Context(), job)
	require.ErrorContains(t, err, "passed/1.logs.pb holds the value")
}
