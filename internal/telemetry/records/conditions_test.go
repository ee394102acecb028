package records

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestEachSignalIsToldApartInATableWhoseSignalsHaveChanged(t *testing.T) {
	shop := sample.NewShop(1)
	logs, spans := shop.Next(request.Logs, 3), shop.Next(request.Traces, 5)
	stored := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("all"), Schema: "otel"}
	count := func(signal request.Signal) int {
		all := Of(tabletest.Open(t, stored.Root, "all"))
		return len(tabletest.Scan(t, all.Snapshot, scanner.Scan{Files: all.Files, Where: all.IsOf(signal)}))
	}
	stored.Commit(t, logs)
	require.Equal(t, 3, count(request.Logs))
	stored.Commit(t, spans)
	require.Equal(t, []int{3, 5}, []int{count(request.Logs), count(request.Traces)})
}
