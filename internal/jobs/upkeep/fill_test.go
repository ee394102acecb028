package upkeep

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestAJoinAndASortFillAColumnThatWasPromotedLater(t *testing.T) {
	tomorrow := time.Now().AddDate(0, 0, 1) // A day that is over would be sorted in any case.
	for _, sorts := range []bool{false, true} {
		logs := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs")}
		// The first file has enough rows for a join to copy it as it is, were it not for the column.
		logs.Commit(t, rowstest.LogsAt(tomorrow, slices.Repeat([]string{"old total=9"}, 2000)...))
		for range 9 {
			promoting := logs.With(rows.Promote("total", "total", vector.Long))
			promoting.Commit(t, rowstest.LogsAt(tomorrow, "new total=9"))
		}
		policy := Policy{TargetSize: 1 << 30, All: sorts}
		_, err := Compact(t.Context(), deltatable.New(logs.Root, logs.Ref, 0), policy, nil)
		require.NoError(t, err)
		files := tabletest.Open(t, logs.Root, "logs").Files
		require.Len(t, files, 1)
		require.Equal(t, !sorts, files[0].Joined)
		require.Equal(t, slices.Repeat([]string{"9"}, 2009), tabletest.Read(t, logs.Root, "logs", "total"))
	}
}
