package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

var dialect = ddl.DuckDB

// selection returns a SELECT of the files' rows within the session's period, with
// exactly the table's columns. Numbered adds each row's file_row_number.
func (s *Session) selection(ctx context.Context, t *table.Snapshot, files []table.File, numbered bool) (string, error) {
	paths, err := s.options.Cache.Paths(ctx, t, files)
	if err != nil {
		return "", err
	}
	var columns, typed []string
	for _, f := range t.Schema.Fields() {
		name := dialect.Identifier(f.Name)
		columns = append(columns, name)
		typed = append(typed, "NULL::"+dialect.Type(f.Type)+" AS "+name)
	}
	if numbered {
		columns = append(columns, "file_row_number")
	}
	// The empty first part gives a type to the columns that no file has yet.
	parts := []string{"SELECT " + strings.Join(typed, ", ") + " WHERE false"}
	var ordinary []string
	for i, f := range files {
		if f.Fault != nil {
			return "", f.Fault
		}
		path := dialect.Literal(ddl.Glob(paths[i]))
		if !f.HasDeletions() && !numbered && pathGivesPartition(t, f, paths[i]) {
			ordinary = append(ordinary, path)
			continue
		}
		part, err := selectOne(ctx, t, f, path)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	if len(ordinary) > 0 {
		parts = append(parts, selectMany(t, ordinary))
	}
	return fmt.Sprintf("SELECT %s FROM (%s) WHERE %s",
		strings.Join(columns, ", "), strings.Join(parts, " UNION ALL BY NAME "), within(t, s.options.Period)), nil
}

// pathGivesPartition reports whether a path tells DuckDB what the log does. Delta does not require that.
func pathGivesPartition(t *table.Snapshot, f table.File, path string) bool {
	for _, name := range t.Partitions {
		folder := "/" + name + "=" + f.Partition(name) + "/"
		if strings.Count(path, name+"=") != 1 || !strings.Contains("/"+f.Key, folder) {
			return false
		}
	}
	return true
}

// selectMany selects from files whose paths give their partition values.
func selectMany(t *table.Snapshot, paths []string) string {
	var types []string
	for _, f := range table.Only(t.Schema, t.Partitions...).Fields() {
		types = append(types, dialect.Literal(f.Name)+": "+dialect.Literal(dialect.Type(f.Type)))
	}
	partitioning := "hive_partitioning = false"
	if len(types) > 0 {
		partitioning = "hive_partitioning = true, hive_types = {" + strings.Join(types, ", ") + "}"
	}
	return "SELECT * FROM read_parquet([" + strings.Join(paths, ", ") + "], union_by_name = true, " + partitioning + ")"
}

// selectOne selects from one file, with its partition values from the log, less its deleted rows.
func selectOne(ctx context.Context, t *table.Snapshot, f table.File, path string) (string, error) {
	var names, values []string
	for _, field := range table.Only(t.Schema, t.Partitions...).Fields() {
		names = append(names, dialect.Literal(field.Name))
		values = append(values, fmt.Sprintf("nullif(%s, '')::%s AS %s",
			dialect.Literal(f.Partition(field.Name)), dialect.Type(field.Type), dialect.Identifier(field.Name)))
	}
	columns := "*"
	if len(names) > 0 {
		columns = "COLUMNS(lambda c: c NOT IN (" + strings.Join(names, ", ") + ")), " + strings.Join(values, ", ")
	}
	part := "SELECT " + columns + " FROM read_parquet(" + path + ", hive_partitioning = false, file_row_number = true)"
	if !f.HasDeletions() {
		return part, nil
	}
	deleted, err := t.Deleted(ctx, f)
	if err != nil {
		return "", err
	}
	list := strings.ReplaceAll(fmt.Sprint(deleted.ToArray()), " ", ",")
	return part + " WHERE file_row_number NOT IN (SELECT unnest('" + list + "'::BIGINT[]))", nil
}

// within returns the condition that a row's event time lies in a period. It is the SQL of table.Scan's Period.
func within(t *table.Snapshot, p table.Period) string {
	sources := role.TimeSources(t.Schema)
	if p == (table.Period{}) || len(sources) == 0 {
		return "true"
	}
	if len(sources) == 1 && sources[0].OnlyWith == "" {
		return between(sources[0].Field, p) // DuckDB skips row groups by a plain comparison.
	}
	condition := "CASE"
	for _, source := range sources {
		condition += fmt.Sprintf(" WHEN %s IS NOT NULL AND %s IS NOT NULL THEN %s", dialect.Identifier(source.Name),
			dialect.Identifier(cmp.Or(source.OnlyWith, source.Name)), between(source.Field, p))
	}
	return condition + " END"
}

func between(column arrow.Field, p table.Period) string {
	spell := func(t time.Time) string { return "TIMESTAMPTZ " + dialect.Literal(t.UTC().Format(time.RFC3339Nano)) }
	switch column.Type.ID() {
	case arrow.DATE32:
		p.Since = p.Since.Truncate(24 * time.Hour)
	case arrow.INT64: // UnixNano would overflow after the year 2262.
		spell = func(t time.Time) string {
			return fmt.Sprintf("%d::HUGEINT * 1000000000 + %d", t.Unix(), t.Nanosecond())
		}
	}
	condition, name := "true", dialect.Identifier(column.Name)
	if !p.Since.IsZero() {
		condition += " AND " + name + " >= " + spell(p.Since)
	}
	if !p.Until.IsZero() {
		condition += " AND " + name + " < " + spell(p.Until)
	}
	return condition
}
