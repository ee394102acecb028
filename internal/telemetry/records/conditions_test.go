package records

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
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

func TestAColumnsNameAloneHidesNoRecord(t *testing.T) {
	stored := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("logs"), Schema: rowstest.NoSchema}
	for _, name := range []string{"body", "context", "severity_number"} {
		column := mapping.Column{Name: name, Type: "path", Path: strings.Replace(name, "context", "attributes", 1)}
		declared, err := column.Declare([]request.Signal{request.Logs})
		require.NoError(t, err)
		stored = stored.With(declared[request.Logs])
		stored.Commit(t, rowstest.Logs(name))
	}
	logs := Of(tabletest.Open(t, stored.Root, "logs"))
	require.Len(t, tabletest.Scan(t, logs.Snapshot, scanner.Scan{Files: logs.Files, Where: logs.IsOf(request.Logs)}), 3)
}

func TestAPromotedColumnTakesNoRoleFromABuiltInOne(t *testing.T) {
	otel, columns := rows.Schemas[0], map[request.Signal][]rows.Column{}
	for _, signal := range request.Signals {
		columns[signal] = slices.Clone(otel.Columns(signal, nil))
		for _, key := range []string{"name", "kind", "status_code"} {
			columns[signal] = append(columns[signal], rows.Promote(key, key, vector.String))
		}
	}
	layout, err := rows.NewLayout(rows.RolesFromNames(columns), nil)
	require.NoError(t, err)
	c := columnsOf(layout.Schema)
	require.Equal(t, []string{"otel_span_name", "otel_span_kind", "otel_status_code", "otel_service_name"},
		[]string{c.SpanName, c.SpanMark, c.Status, c.Service})
}
