package ddl

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func TestEachDialectSpellsANestedType(t *testing.T) {
	nested := arrow.MapOf(vector.String, arrow.ListOf(arrow.StructOf(arrow.Field{Name: "at", Type: vector.Timestamp})))
	spelled := map[string]string{}
	for _, d := range Dialects {
		spelled[d.Name] = d.Type(nested)
	}
	require.Equal(t, map[string]string{
		"spark":  "MAP<STRING, ARRAY<STRUCT<`at`: TIMESTAMP>>>",
		"athena": "MAP<STRING, ARRAY<STRUCT<`at`: TIMESTAMP>>>",
		"trino":  `MAP(VARCHAR, ARRAY(ROW("at" TIMESTAMP)))`,
		"duckdb": `MAP(VARCHAR, STRUCT("at" TIMESTAMPTZ)[])`,
	}, spelled)
}

func TestAPathAndANameStayText(t *testing.T) {
	root := store.Local(vfs.NewMemory(), "/it's [here]")
	logs := &table.Snapshot{Ref: table.Delta.Ref("my-logs"), Store: root}
	require.Equal(t, "CREATE TABLE IF NOT EXISTS `my_logs` USING DELTA LOCATION 'file:///it\\'s [here]';\n",
		Dialects[0].Statements(logs))
	logs.Format = table.Hive
	require.Contains(t, DuckDB.Statements(logs), `VIEW "my-logs" AS SELECT * FROM read_parquet('/it''s [[]here]/*/`)
}
