package ddl

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// These engines read a table through its Iceberg mirror. Their statements name one version of it.

func registerSnowflake(d Dialect, t *target) string {
	// The path counts from the external volume, which is to be the lake.
	version := d.Literal(path.Join(t.Folder, table.MirrorFolder, path.Base(t.mirror)))
	name := d.Identifier(strings.ToUpper(t.name)) // Snowflake reads a name without quotes as upper case.
	return fmt.Sprintf(`CREATE CATALOG INTEGRATION IF NOT EXISTS lakehouse_files
  CATALOG_SOURCE = OBJECT_STORE TABLE_FORMAT = ICEBERG ENABLED = TRUE;
CREATE ICEBERG TABLE IF NOT EXISTS %s
  EXTERNAL_VOLUME = 'lakehouse' CATALOG = 'lakehouse_files' METADATA_FILE_PATH = %s;
ALTER ICEBERG TABLE %[1]s REFRESH %[2]s;
`, name, version)
}

var azureURL = regexp.MustCompile(`^abfss://([^@/]+)@([^./]+)\.dfs\.core\.windows\.net/`)

func registerBigQuery(d Dialect, t *target) string {
	// BigQuery has a spelling of its own for Azure.
	metadata := azureURL.ReplaceAllString(t.mirror, "azure://$2.blob.core.windows.net/$1/")
	return fmt.Sprintf(`CREATE OR REPLACE EXTERNAL TABLE %s
WITH CONNECTION DEFAULT
OPTIONS (format = 'ICEBERG', uris = [%s]);
`, d.Identifier(t.name), d.Literal(metadata))
}
