// Package ddl writes the statements that register a lake's tables in other engines.
package ddl

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// target is a table, with its name and place as an engine needs them.
type target struct {
	*table.Snapshot
	name, url, mirror string
}

// Options say how an engine reaches a store.
type Options struct {
	// S3A spells S3 as Hadoop does, which is the only way that stock Spark knows.
	S3A          bool
	AzureAccount string
	// Mirror is the URL of the table's newest Iceberg metadata, for a dialect that ReadsMirror.
	Mirror string
}

// Statements registers a table. Each statement ends in a semicolon and a new line.
func (d Dialect) Statements(t *table.Snapshot, options Options) string {
	name := strings.ReplaceAll(t.Name, ".", "_")
	return d.register(d, &target{t, name, d.location(t.Store.URL(""), options), options.Mirror})
}

// location spells a URL as the engine expects it.
func (d Dialect) location(url string, options Options) string {
	scheme, rest, _ := strings.Cut(url, "://")
	switch {
	case scheme == "azblob":
		return store.WithAzureAccount(url, cmp.Or(options.AzureAccount, "ACCOUNT"))
	case scheme == "s3" && options.S3A:
		return "s3a://" + rest
	case scheme == "file" && d.Name == "duckdb":
		return rest
	}
	return url
}

func (d Dialect) columns(schema *arrow.Schema) string {
	var lines []string
	for _, f := range schema.Fields() {
		lines = append(lines, "  "+d.Identifier(f.Name)+" "+d.Type(f.Type))
	}
	return "(\n" + strings.Join(lines, ",\n") + "\n)"
}

const partitions = hive.OrgColumn + ", " + hive.DateColumn

// plainName is for the engines that allow only letters, digits and _ in a table's name.
func (t *target) plainName(d Dialect) string {
	return d.Identifier(strings.ReplaceAll(t.name, "-", "_"))
}

// Unity Catalog finds an archive's partitions by itself.
func registerDatabricks(d Dialect, t *target) string {
	if t.Format == table.Delta {
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s USING DELTA LOCATION %s;\n", t.plainName(d), d.Literal(t.url))
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s\nUSING PARQUET\nPARTITIONED BY (%s)\nLOCATION %s;\n",
		t.plainName(d), d.columns(t.Schema), partitions, d.Literal(t.url))
}

func registerSpark(d Dialect, t *target) string {
	statements := registerDatabricks(d, t)
	if t.Format == table.Hive {
		statements += "ALTER TABLE " + t.plainName(d) + " RECOVER PARTITIONS;\n"
	}
	return statements
}

func registerAthena(d Dialect, t *target) string {
	name, folder := t.plainName(d), d.Literal(t.url+"/")
	if t.Format == table.Delta {
		return fmt.Sprintf(`CREATE EXTERNAL TABLE IF NOT EXISTS %s
LOCATION %s
TBLPROPERTIES ('table_type' = 'DELTA');
`, name, folder)
	}
	first := "NOW"
	if len(t.Files) > 0 {
		first = t.Files[0].Partition(hive.DateColumn)
	}
	columns, notes := t.FileColumns(), ""
	for _, field := range columns.Fields() {
		if strings.ContainsAny(field.Name, ".:") {
			columns = table.Without(columns, field.Name)
			notes += fmt.Sprintf("-- The column %q is left out: Athena's DDL allows no . or : in a name.\n", field.Name)
		}
	}
	return notes + fmt.Sprintf(`CREATE EXTERNAL TABLE IF NOT EXISTS %s %s
PARTITIONED BY (part_org_id STRING, archive_date DATE)
STORED AS PARQUET
LOCATION %s
TBLPROPERTIES (
  'projection.enabled' = 'true',
  'projection.part_org_id.type' = 'enum',
  'projection.part_org_id.values' = 'all',
  'projection.archive_date.type' = 'date',
  'projection.archive_date.format' = 'yyyy-MM-dd',
  'projection.archive_date.range' = '%s,NOW',
  'projection.archive_date.interval' = '1',
  'projection.archive_date.interval.unit' = 'DAYS',
  'storage.location.template' = %s
);
`, name, d.columns(columns), folder, first,
		d.Literal(t.url+"/part_org_id=${part_org_id}/archive_date=${archive_date}/"))
}

func registerTrino(d Dialect, t *target) string {
	name := strings.ToLower(t.name)
	if t.Format == table.Delta {
		return fmt.Sprintf(
			"CALL system.register_table(schema_name => CURRENT_SCHEMA, table_name => %s, table_location => %s);\n",
			d.Literal(name), d.Literal(t.url))
	}
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s %s
WITH (format = 'PARQUET', partitioned_by = ARRAY['part_org_id', 'archive_date'], external_location = %s);
CALL system.sync_partition_metadata(CURRENT_SCHEMA, %s, 'FULL');
`, d.Identifier(name), d.columns(t.Schema), d.Literal(t.url), d.Literal(name))
}

func registerDuckDB(d Dialect, t *target) string {
	source := "delta_scan(" + d.Literal(t.url) + ")"
	if t.Format == table.Hive {
		source = "read_parquet(" + d.Literal(Glob(t.url)+"/*/*/*.parquet") + ",\n  hive_partitioning = true, " +
			"hive_types = {'part_org_id': VARCHAR, 'archive_date': DATE}, union_by_name = true)"
	}
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT * FROM %s;\n", d.Identifier(t.name), source)
}
