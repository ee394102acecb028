package ddl

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Dialect is one engine's SQL.
type Dialect struct {
	Name string
	// ReadsMirror says that the engine reads a Delta table through its Iceberg mirror.
	ReadsMirror bool
	quote       string
	primitives  map[arrow.Type]string
	// The formats of a list, a map, a struct and one of its members.
	list, mapOf, structOf, member string
	localTime                     string
	register                      func(Dialect, *target) string
}

func primitives(text, integer, single, binary, timestamp string) map[arrow.Type]string {
	return map[arrow.Type]string{
		arrow.INT64: "BIGINT", arrow.INT32: integer, arrow.INT16: "SMALLINT", arrow.INT8: "TINYINT",
		arrow.FLOAT32: single, arrow.FLOAT64: "DOUBLE", arrow.BOOL: "BOOLEAN",
		arrow.STRING: text, arrow.BINARY: binary, arrow.DATE32: "DATE", arrow.TIMESTAMP: timestamp,
	}
}

// DuckDB is also the dialect of `lakehouse query`.
var DuckDB = Dialect{
	Name: "duckdb", quote: `"`, register: registerDuckDB,
	primitives: primitives("VARCHAR", "INTEGER", "FLOAT", "BLOB", "TIMESTAMPTZ"), localTime: "TIMESTAMP",
	list: "%s[]", mapOf: "MAP(%s, %s)", structOf: "STRUCT(%s)", member: "%s %s",
}

// Dialects lists them all, the default first.
var Dialects = []Dialect{{
	Name: "spark", quote: "`", register: registerSpark,
	primitives: primitives("STRING", "INT", "FLOAT", "BINARY", "TIMESTAMP"), localTime: "TIMESTAMP_NTZ",
	list: "ARRAY<%s>", mapOf: "MAP<%s, %s>", structOf: "STRUCT<%s>", member: "%s: %s",
}, {
	Name: "athena", quote: "`", register: registerAthena,
	primitives: primitives("STRING", "INT", "FLOAT", "BINARY", "TIMESTAMP"), localTime: "TIMESTAMP",
	list: "ARRAY<%s>", mapOf: "MAP<%s, %s>", structOf: "STRUCT<%s>", member: "%s: %s",
}, {
	Name: "trino", quote: `"`, register: registerTrino,
	primitives: primitives("VARCHAR", "INTEGER", "REAL", "VARBINARY", "TIMESTAMP"), localTime: "TIMESTAMP",
	list: "ARRAY(%s)", mapOf: "MAP(%s, %s)", structOf: "ROW(%s)", member: "%s %s",
}, DuckDB, {
	Name: "databricks", quote: "`", register: registerDatabricks,
	primitives: primitives("STRING", "INT", "FLOAT", "BINARY", "TIMESTAMP"), localTime: "TIMESTAMP_NTZ",
	list: "ARRAY<%s>", mapOf: "MAP<%s, %s>", structOf: "STRUCT<%s>", member: "%s: %s",
}, {
	Name: "snowflake", ReadsMirror: true, quote: `"`, register: registerSnowflake,
}, {
	Name: "bigquery", ReadsMirror: true, quote: "`", register: registerBigQuery,
}}

// Identifier quotes a name.
func (d Dialect) Identifier(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
}

// Literal quotes a text.
func (d Dialect) Literal(text string) string {
	if d.quote == "`" || d.Name == "snowflake" {
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Type spells a column's type.
func (d Dialect) Type(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.MapType:
		return fmt.Sprintf(d.mapOf, d.Type(t.KeyType()), d.Type(t.ItemType()))
	case *arrow.ListType:
		return fmt.Sprintf(d.list, d.Type(t.Elem()))
	case *arrow.StructType:
		var members []string
		for _, f := range t.Fields() {
			members = append(members, fmt.Sprintf(d.member, d.Identifier(f.Name), d.Type(f.Type)))
		}
		return fmt.Sprintf(d.structOf, strings.Join(members, ", "))
	case *arrow.Decimal128Type:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return d.localTime
		}
	}
	return d.primitives[t.ID()]
}

// Glob keeps DuckDB from reading a path's characters as wildcards.
func Glob(path string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}
