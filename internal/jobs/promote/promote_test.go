package promote

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

var total = rows.Promote("total", "cart.total", vector.Long)

func eachFormat(t *testing.T, test func(t *testing.T, logs rowstest.Table)) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		t.Run(string(format), func(t *testing.T) {
			test(t, rowstest.Table{Root: tabletest.Memory(), Ref: format.Ref("logs")})
		})
	}
}

func jobFor(t *testing.T, logs rowstest.Table) Job {
	return Job{Columns: logs.With(total).Layout(t, request.Logs).Schema}
}

func requireTotals(t *testing.T, root store.Store, want ...string) {
	t.Helper()
	require.ElementsMatch(t, want, tabletest.Read(t, root, "logs", "otel_body", "total"))
}

func TestOnlyTheFilesThatLackTheColumnAreRewrittenAndOnlyOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, logs rowstest.Table) {
		logs.Commit(t, rowstest.Logs("old cart.total=950", "odd cart.total=many", "without"))
		logs.With(total).Commit(t, rowstest.Logs("new cart.total=7", "newer cart.total=many"))
		for _, want := range [][]int64{{1, 3}, {0, 0}} {
			done, err := jobFor(t, logs).Run(t.Context(), logs.Root, logs.Ref)
			require.NoError(t, err)
			require.Equal(t, want, []int64{done.Files, done.Rows})
			requireTotals(t, logs.Root, "old 950", "odd <nil>", "without <nil>", "new 7", "newer <nil>")
		}
	})
}

func TestNothingElseInARowChanges(t *testing.T) {
	for _, signal := range request.Signals {
		eachFormat(t, func(t *testing.T, stored rowstest.Table) {
			stored.Commit(t, sample.NewShop(1).Next(signal, 300))
			var others []string
			for _, column := range tabletest.Open(t, stored.Root, "logs").Schema.Fields() {
				others = append(others, column.Name)
			}
			before := tabletest.Read(t, stored.Root, "logs", others...)
			pid := rows.Promote("pid", "process.pid", vector.Long)
			_, err := Job{Columns: stored.With(pid).Layout(t, signal).Schema}.Run(t.Context(), stored.Root, stored.Ref)
			require.NoError(t, err)
			after := tabletest.Read(t, stored.Root, "logs", others...)
			require.Equal(t, slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after)))
			require.NotContains(t, tabletest.Read(t, stored.Root, "logs", "pid"), "<nil>")
		})
	}
}

func TestAColumnOfNullsThatAnotherEngineWroteIsFilled(t *testing.T) {
	logs := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs")}
	logs.Commit(t, rowstest.Logs("old cart.total=950"))
	logs.With(total).Commit(t, rowstest.Logs("new cart.total=7"))
	from := tabletest.Open(t, logs.Root, "logs")
	_, err := laketable.New(logs.Root, logs.Ref, 0).Rewrite(t.Context(), table.Rewrite{From: from, Inputs: from.Files})
	require.NoError(t, err)
	requireTotals(t, logs.Root, "old <nil>", "new 7")

	_, err = jobFor(t, logs).Run(t.Context(), logs.Root, logs.Ref)
	require.NoError(t, err)
	requireTotals(t, logs.Root, "old 950", "new 7")
}

func TestAPeriodPicksTheFiles(t *testing.T) {
	eachFormat(t, func(t *testing.T, logs rowstest.Table) {
		logs.Commit(t, rowstest.LogsAt(rowstest.Noon.AddDate(0, 0, -2), "early cart.total=1"))
		logs.Commit(t, rowstest.Logs("late cart.total=2"))
		job := jobFor(t, logs)
		job.Period.Since = rowstest.Noon.Add(-time.Hour)
		_, err := job.Run(t.Context(), logs.Root, logs.Ref)
		require.NoError(t, err)
		requireTotals(t, logs.Root, "early <nil>", "late 2")
	})
}

func TestARunThatWasKilledGoesOnWhereItStopped(t *testing.T) {
	eachFormat(t, func(t *testing.T, logs rowstest.Table) {
		var left []int64
		for changes, killed := 0, true; killed; changes++ {
			logs.Root = tabletest.Memory()
			for day, line := range []string{"a cart.total=1", "b cart.total=2", "c cart.total=3"} {
				logs.Commit(t, rowstest.LogsAt(rowstest.Noon.AddDate(0, 0, day), line))
			}
			ctx, kill := context.WithCancel(t.Context())
			dying := tabletest.Watched{Store: logs.Root, Before: tabletest.DieAfter(changes, kill)}
			_, err := jobFor(t, logs).Run(ctx, dying, logs.Ref)
			killed = err != nil
			kill()
			require.ElementsMatch(t, []string{"a", "b", "c"}, tabletest.Read(t, logs.Root, "logs", "otel_body"))

			done, err := jobFor(t, logs).Run(t.Context(), logs.Root, logs.Ref)
			require.NoError(t, err)
			requireTotals(t, logs.Root, "a 1", "b 2", "c 3")
			left = append(left, done.Files)
		}
		require.Equal(t, []int64{3, 2, 1, 0}, slices.Compact(left))
	})
}

func TestAColumnOfAnotherTypeIsRefused(t *testing.T) {
	eachFormat(t, func(t *testing.T, logs rowstest.Table) {
		logs.With(rows.Promote("total", "cart.total", vector.String)).Commit(t, rowstest.Logs("a cart.total=1"))
		_, err := jobFor(t, logs).Run(t.Context(), logs.Root, logs.Ref)
		require.ErrorContains(t, err, "column total is string in the table but long in the settings")
	})
}
