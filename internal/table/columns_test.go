package table_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAFileLacksOnlyTheColumnsThatItWasWrittenWithout(t *testing.T) {
	type wider struct {
		Date  vector.Day `json:"otel_date" role:"event_date"`
		Name  string     `json:"name"`
		Total *int64     `json:"total"`
	}
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		tabletest.CommitNames(t, root, ref, "a", `"total":`)
		var batch vector.Structs[wider]
		batch.Add(&wider{Date: vector.DayOf(tabletest.Noon), Name: "null"})
		tabletest.Commit(t, root, ref, vector.DayOf(tabletest.Noon), vector.SchemaOf[wider](), batch.Take())

		events := tabletest.Open(t, root, "events")
		scan := scanner.Scan{Files: events.Files, Columns: table.Only(events.Schema, "otel_date", "name", "total")}
		require.Equal(t, map[string]int{"total": 2}, scanner.Lacking(events, scan))
		scan.Where = expr.Compare("name", expr.Equal, "a")
		require.Equal(t, map[string]int{"total": 1}, scanner.Lacking(events, scan))
	})
}
