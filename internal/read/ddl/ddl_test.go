package ddl

import (
	"slices"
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
		if !d.ReadsMirror { // Those take the types from the mirror.
			spelled[d.Name] = d.Type(nested)
		}
	}
	require.Equal(t, map[string]string{
		"spark":      "MAP<STRING, ARRAY<STRUCT<`at`: TIMESTAMP>>>",
		"databricks": "MAP<STRING, ARRAY<STRUCT<`at`: TIMESTAMP>>>",
		"athena":     "MAP<STRING, ARRAY<STRUCT<`at`: TIMESTAMP>>>",
		"trino":      `MAP(VARCHAR, ARRAY(ROW("at" TIMESTAMP)))`,
		"duckdb":     `MAP(VARCHAR, STRUCT("at" TIMESTAMPTZ)[])`,
	}, spelled)
}

func TestAPathAndANameStayText(t *testing.T) {
	root := store.Local(vfs.NewMemory(), "/it's [here]")
	logs := &table.Snapshot{Ref: table.Delta.Ref("my-logs"), Store: root}
	require.Equal(t, "CREATE TABLE IF NOT EXISTS `my_logs` USING DELTA LOCATION 'file:///it\\'s [here]';\n",
		Dialects[0].Statements(logs, Options{}))
	logs.Format = table.Hive
	require.Contains(t, DuckDB.Statements(logs, Options{}),
		`VIEW "my-logs" AS SELECT * FROM read_parquet('/it''s [[]here]/*/`)
}

func TestABucketIsSpelledAsTheEngineReachesIt(t *testing.T) {
	spark := Dialects[0]
	require.Equal(t, "s3://b/logs", spark.location("s3://b/logs", Options{}))
	require.Equal(t, "s3a://b/logs", spark.location("s3://b/logs", Options{S3A: true}))
	require.Equal(t, "gs://b/logs", spark.location("gs://b/logs", Options{S3A: true}))

	t.Setenv("AZURE_STORAGE_ACCOUNT", "other")
	lake, err := store.Parse("azblob://c/otel?storage_account=shop")
	require.NoError(t, err)
	require.Equal(t, "abfss://c@shop.dfs.core.windows.net/otel",
		spark.location(lake.String(), Options{AzureAccount: lake.AzureAccount()}))
}

func TestAnArchiveIsRegisteredWithWhatEachEngineAllows(t *testing.T) {
	type row struct {
		Body    string `json:"body"`
		Service string `json:"service.name"`
	}
	logs := &table.Snapshot{
		Ref: table.Hive.Ref("logs"), Store: store.Local(vfs.NewMemory(), "/lake"), Schema: vector.SchemaOf[row](),
	}
	statements := map[string]string{}
	for _, d := range Dialects {
		statements[d.Name] = d.Statements(logs, Options{})
	}
	require.Equal(t, statements["databricks"]+"ALTER TABLE `logs` RECOVER PARTITIONS;\n", statements["spark"])
	require.Contains(t, statements["databricks"], "`service.name` STRING")
	require.Contains(t, statements["athena"], `-- The column "service.name" is left out`)
	require.Contains(t, statements["athena"], "(\n  `body` STRING\n)")
}

func TestSnowflakeAndBigQueryAreGivenTheMirrorsNewestMetadata(t *testing.T) {
	logs := &table.Snapshot{Ref: table.Delta.Ref("my-logs"), Store: store.Local(vfs.NewMemory(), "/lake")}
	statements := map[string]string{}
	for _, d := range Dialects {
		statements[d.Name] = d.Statements(logs, Options{Mirror: "gs://b/it's/my-logs/metadata/v7.metadata.json"})
	}
	require.Contains(t, statements["snowflake"], "METADATA_FILE_PATH = 'my-logs/metadata/v7.metadata.json';")
	require.Contains(t, statements["snowflake"], `ALTER ICEBERG TABLE "MY-LOGS" REFRESH 'my-logs/metadata/v7.`)
	require.Contains(t, statements["bigquery"], `uris = ['gs://b/it\'s/my-logs/metadata/v7.metadata.json']`)
}

func TestBigQueryIsGivenAzureInItsOwnSpelling(t *testing.T) {
	logs := &table.Snapshot{Ref: table.Delta.Ref("logs"), Store: store.Local(vfs.NewMemory(), "/lake")}
	bigQuery := Dialects[slices.IndexFunc(Dialects, func(d Dialect) bool { return d.Name == "bigquery" })]
	options := Options{Mirror: "abfss://lake@shop.dfs.core.windows.net/otel/logs/metadata/v7.metadata.json"}
	require.Contains(t, bigQuery.Statements(logs, options),
		"uris = ['azure://shop.blob.core.windows.net/lake/otel/logs/metadata/v7.metadata.json']")
}
