package erase

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestATextIsErasedFromEveryCopy(t *testing.T) {
	eachFormat(t, func(t *testing.T, format table.Format) {
		e := fullEstate(t, format)
		e.logs.Commit(t, rowstest.Logs("to:"+victim, "key event.name=see seen."+victim+"=1", "c event.name="+victim))
		e.archiveAndReplicate()
		job := e.job(true)
		job.Condition = holding(victim)
		erasure := mustRun(t, job)
		e.requireErased()
		require.Empty(t, e.holders())
		require.Equal(t, "text", erasure.Condition.Describe())
	})
}

func TestATextIsErasedFromSummariesWhoseLogsHaveGone(t *testing.T) {
	e := fullEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("gone host.name=pc-of-"+victim, "gone "+victim+".visits=1"))
	e.archiveAndReplicate()
	e.expireArchivedLogs()
	job := e.job(true)
	job.Condition = holding(victim)
	mustRun(t, job)
	require.Empty(t, e.holders())
	require.Equal(t, []string{"u"}, tabletest.Read(t, e.cold, "g_analytics_snapshot_users", "user_id"))
}

func TestMentionsAreTheRowsThatOnlyATextWouldErase(t *testing.T) {
	e := fullEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("to:"+victim, "other key="+victim, victim+" user.id="+victim))
	unjudged := mapped(t, e, "bodies", mapping.Column{Type: "path", Path: "body"})
	unjudged.Commit(t, rowstest.Logs("a", "to:"+victim))
	erasure, err := e.job(false).Count(t.Context())
	require.NoError(t, err)
	requireThree := func() {
		count, err := erasure.CountMentions(t.Context(), match.Text{"nobody", victim})
		require.NoError(t, err)
		require.EqualValues(t, 3, count)
	}
	requireThree()
	require.ErrorContains(t, erasure.Run(t.Context()), "table bodies")
	requireThree()
}
