package archive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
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

// commitWithoutIDs adds points as the first release did, and returns the table.
func commitWithoutIDs(t *testing.T, job *Job, points *request.Request) rowstest.Table {
	metrics := rowstest.Table{Root: job.From, Ref: table.Delta.Ref("metrics"), Ingested: today - 1}
	schema, batch := metrics.Convert(t, points)
	tabletest.Commit(t, job.From, metrics.Ref, metrics.Ingested, table.Without(schema, rows.SeriesColumn), batch)
	return metrics
}

func TestAPointThatHasGotItsSeriesIDIsNotArchivedAgain(t *testing.T) {
	job, shop := newJob(), sample.NewShop(1)
	metrics := commitWithoutIDs(t, job, shop.Next(request.Metrics, 20))
	runJob(t, job)
	metrics.Commit(t, shop.Next(request.Metrics, 20))
	policy := upkeep.Policy{TargetSize: 1 << 20, All: true}
	_, err := upkeep.Compact(t.Context(), deltatable.New(job.From, metrics.Ref, 0), policy, nil)
	require.NoError(t, err)
	runJob(t, job)
	require.ElementsMatch(t, read(t, job.From, "metrics", "otel_name"), read(t, job.To, "metrics", "otel_name"))
}

// An archive is sorted by the ids, and its readers trust them.
func TestAPointGetsItsSeriesIDAsItIsArchived(t *testing.T) {
	job, shop := newJob(), sample.NewShop(1)
	commitWithoutIDs(t, job, shop.Next(request.Metrics, 20)).Commit(t, shop.Next(request.Metrics, 20))
	runJob(t, job)
	require.NotContains(t, read(t, job.To, "metrics", rows.SeriesColumn), "<nil>")
}
