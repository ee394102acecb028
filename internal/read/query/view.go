package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
)

var dialect = ddl.DuckDB

// selection returns a SELECT of the files' rows within the session's period, with
// exactly the table's columns. Numbered adds each row's file_row_number.
func (s *Session) selection(ctx context.Context, t *lake.Table, files []lake.File, numbered bool) (string, error) {
	paths, err := s.options.Cache.Paths(ctx, t, files)
	if err != nil {
		return "", err
	}
	var columns, typed, partitionTypes []string
	for _, f := range t.Schema.Fields() {
		name := dialect.Identifier(f.Name)
		columns, typed = append(columns, name), append(typed, "NULL::"+dialect.Type(f.Type)+" AS "+name)
		if slices.Contains(t.Partitions, f.Name) {
			partitionTypes = append(partitionTypes, dialect.Literal(f.Name)+": "+dialect.Literal(dialect.Type(f.Type)))
		}
	}
	// The empty first part gives a type to the columns that no file has yet.
	parts := []string{"SELECT " + strings.Join(typed, ", ") + " WHERE false"}
	var ordinary []string
	for i, f := range files {
		path := dialect.Literal(ddl.Glob(paths[i]))
		if f.DeletionVector == nil && !numbered && namesItsPartition(t, f, paths[i]) {
			ordinary = append(ordinary, path)
			continue
		}
		part, err := alone(ctx, t, f, path)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	if len(ordinary) > 0 {
		partitioning := "hive_partitioning = false"
		if len(partitionTypes) > 0 {
			partitioning = "hive_partitioning = true, hive_types = {" + strings.Join(partitionTypes, ", ") + "}"
		}
		parts = append(parts, "SELECT * FROM read_parquet(["+strings.Join(ordinary, ", ")+"], union_by_name = true, "+partitioning+")")
	}
	if numbered {
		columns = append(columns, "file_row_number")
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + strings.Join(parts, " UNION ALL BY NAME ") + ") WHERE " + within(t, s.options.Period), nil
}

// namesItsPartition reports whether the path tells DuckDB what the log does. It need not.
func namesItsPartition(t *lake.Table, f lake.File, path string) bool {
	return !slices.ContainsFunc(t.Partitions, func(name string) bool {
		return strings.Count(path, name+"=") != 1 || !strings.Contains("/"+f.Key, "/"+name+"="+f.Partition(name)+"/")
	})
}

// alone selects from one file, with its partition values from the log, less its deleted rows.
func alone(ctx context.Context, t *lake.Table, f lake.File, path string) (string, error) {
	columns := "*"
	if len(t.Partitions) > 0 {
		var names []string
		for _, name := range t.Partitions {
			names = append(names, dialect.Literal(name))
		}
		columns = "COLUMNS(lambda c: c NOT IN (" + strings.Join(names, ", ") + "))"
	}
	for _, field := range lake.Only(t.Schema, t.Partitions...).Fields() {
		columns += ", nullif(" + dialect.Literal(f.Partition(field.Name)) + ", '')::" + dialect.Type(field.Type) + " AS " + dialect.Identifier(field.Name)
	}
	part := "SELECT " + columns + " FROM read_parquet(" + path + ", hive_partitioning = false, file_row_number = true)"
	if f.DeletionVector == nil {
		return part, nil
	}
	deleted, err := f.DeletionVector.Read(ctx, t.Store)
	if err != nil {
		return "", err
	}
	return part + " WHERE file_row_number NOT IN (SELECT unnest('" + strings.ReplaceAll(fmt.Sprint(deleted.ToArray()), " ", ",") + "'::BIGINT[]))", nil
}

func within(t *lake.Table, p lake.Period) string {
	condition, name := "true", t.TimeColumn()
	if name == "" {
		return condition
	}
	column := dialect.Identifier(name)
	if t.Schema.Field(t.Schema.FieldIndices(name)[0]).Type.ID() == arrow.DATE32 {
		p.Since = p.Since.Truncate(24 * time.Hour)
	}
	if !p.Since.IsZero() {
		condition += " AND " + column + " >= TIMESTAMPTZ " + dialect.Literal(p.Since.UTC().Format(time.RFC3339Nano))
	}
	if !p.Until.IsZero() {
		condition += " AND " + column + " < TIMESTAMPTZ " + dialect.Literal(p.Until.UTC().Format(time.RFC3339Nano))
	}
	return condition
}
