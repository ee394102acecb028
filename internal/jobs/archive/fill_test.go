package archive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestARowWhosePromotedColumnWasFilledIsNotArchivedAgain(t *testing.T) {
	job := newJob()
	logs := rowstest.Table{Root: job.From, Ref: table.Delta.Ref("logs"), Ingested: today - 1}
	logs.Commit(t, rowstest.Logs("old total=1"))
	runJob(t, job)
	logs.With(rows.Promote("total", "total", vector.Long)).Commit(t, rowstest.Logs("late total=2"))
	policy := upkeep.Policy{TargetSize: 1 << 20, All: true}
	_, err := upkeep.Compact(t.Context(), deltatable.New(job.From, logs.Ref, 0), policy, nil)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"old 1", "late 2"}, read(t, job.From, "logs", "otel_body", "total"))
	runJob(t, job)
	require.ElementsMatch(t, []string{"old <nil>", "late 2"}, read(t, job.To, "logs", "otel_body", "total"))
}
