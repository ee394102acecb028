package ddl

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Dialect is one engine's SQL.
type Dialect struct {
	Name       string
	quote      string
	primitives map[arrow.Type]string
	// The formats of a list, a map, a struct and one of its members.
	list, mapOf, structOf, member string
	localTime                     string
	register                      func(Dialect, *table) string
}

func primitives(text, integer, single, binary, timestamp string) map[arrow.Type]string {
	return map[arrow.Type]string{
		arrow.STRING: text, arrow.INT64: "BIGINT", arrow.INT32: integer, arrow.INT16: "SMALLINT", arrow.INT8: "TINYINT",
		arrow.FLOAT32: single, arrow.FLOAT64: "DOUBLE", arrow.BOOL: "BOOLEAN", arrow.BINARY: binary, arrow.DATE32: "DATE", arrow.TIMESTAMP: timestamp,
	}
}

// DuckDB is also the dialect of `lakehouse query`.
var DuckDB = Dialect{
	"duckdb", `"`, primitives("VARCHAR", "INTEGER", "FLOAT", "BLOB", "TIMESTAMPTZ"), "%s[]", "MAP(%s, %s)", "STRUCT(%s)", "%s %s", "TIMESTAMP", registerDuckDB,
}

// Dialects lists them all, the default first.
var Dialects = []Dialect{
	{"spark", "`", primitives("STRING", "INT", "FLOAT", "BINARY", "TIMESTAMP"), "ARRAY<%s>", "MAP<%s, %s>", "STRUCT<%s>", "%s: %s", "TIMESTAMP_NTZ", registerSpark},
	{"athena", "`", primitives("STRING", "INT", "FLOAT", "BINARY", "TIMESTAMP"), "ARRAY<%s>", "MAP<%s, %s>", "STRUCT<%s>", "%s: %s", "TIMESTAMP", registerAthena},
	{"trino", `"`, primitives("VARCHAR", "INTEGER", "REAL", "VARBINARY", "TIMESTAMP"), "ARRAY(%s)", "MAP(%s, %s)", "ROW(%s)", "%s %s", "TIMESTAMP", registerTrino},
	DuckDB,
}

// Identifier quotes a name.
func (d Dialect) Identifier(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
}

// Literal quotes a text.
func (d Dialect) Literal(text string) string {
	if d.quote == "`" {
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
