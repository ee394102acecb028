package query

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// Result is called with a result's columns, and returns the function that takes each row.
type Result func(columns []string) (row func(values ...any) error)

// duckdb-go holds a whole result in memory. So the rows of a SELECT go into
// a temporary table, which spills to the disk, and are read from it in pages.
const (
	spoolTable = "temp.lakehouse_result"
	pageRows   = 20_000
)

var readsPipe = regexp.MustCompile(`['"](/dev/stdin|/(dev|proc/self)/fd/\d+)['"]`).MatchString

// execute runs one statement, and gives its rows to result, which may be nil.
func (s *Session) execute(ctx context.Context, statement string, result Result) error {
	if readsPipe(statement) { // Planning would use up its start.
		s.current.isUnplanned = mayFilter(statement)
		return s.stream(ctx, statement, result)
	}
	names, spool := s.spooling(ctx, statement)
	if result == nil || spool == "" {
		return s.pruned(ctx, statement, func() error { return s.stream(ctx, statement, result) })
	}
	defer func() { _ = s.exec(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS "+spoolTable) }()
	if err := s.pruned(ctx, statement, func() error { return s.exec(ctx, spool) }); err != nil {
		return err
	}
	var last int64
	if err := s.conn.QueryRowContext(ctx, "SELECT coalesce(max(rowid), -1) FROM "+spoolTable).Scan(&last); err != nil {
		return err
	}
	visit := result(names)
	for first := int64(0); first <= last; first += pageRows {
		page := fmt.Sprintf("FROM %s WHERE rowid >= %d AND rowid < %d ORDER BY rowid", spoolTable, first,
			first+pageRows)
		if err := s.stream(ctx, page, func([]string) func(...any) error { return visit }); err != nil {
			return err
		}
	}
	return nil
}

// spooling returns the names of a SELECT's columns, and the statement that puts its rows into spoolTable.
// That is empty for any other statement, and in three more cases. Within the user's transaction, rows have no final
// numbers yet. A statement with a PIVOT may learn its columns only as it runs. A list of tables would show the spool.
func (s *Session) spooling(ctx context.Context, statement string) (names []string, spool string) {
	if s.inTransaction(ctx) || s.countStatements(statement) != 1 || asksForAll.MatchString(statement) {
		return nil, ""
	}
	names = s.columnsOf(statement)
	numbered := make([]string, len(names)) // The names may repeat, or hide rowid.
	for i := range numbered {
		numbered[i] = fmt.Sprint("c", i)
	}
	spool = fmt.Sprintf("CREATE TEMP TABLE %s (%s) AS\n%s", spoolTable, strings.Join(numbered, ", "), statement)
	if names == nil || s.columnsOf(spool) == nil {
		return nil, ""
	}
	return names, spool
}

// columnsOf names the columns of a statement's result without running it. It returns nil if DuckDB cannot tell them.
func (s *Session) columnsOf(statement string) (names []string) {
	_ = s.conn.Raw(func(conn any) error {
		prepared, err := conn.(driver.Conn).Prepare(statement)
		if err != nil {
			return err
		}
		defer prepared.Close()
		columns := prepared.(*duckdb.Stmt)
		// In place of columns that it does not know yet, DuckDB gives a single one without a type.
		if first, err := columns.ColumnType(0); err != nil || first == duckdb.TYPE_INVALID {
			return err
		}
		count, _ := columns.ColumnCount()
		for i := range count {
			name, _ := columns.ColumnName(i)
			names = append(names, name)
		}
		return nil
	})
	return names
}

// stream runs a statement, and gives its rows to result, which may be nil.
func (s *Session) stream(ctx context.Context, statement string, result Result) error {
	if result == nil {
		return s.exec(ctx, statement)
	}
	rows, err := s.conn.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, values, targets := make([]string, len(types)), make([]any, len(types)), make([]any, len(types))
	parsed := make([]*resultType, len(types))
	for i, column := range types {
		names[i], targets[i], parsed[i] = column.Name(), &values[i], parseType(column.DatabaseTypeName())
	}
	visit := result(names)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i := range values {
			values[i] = plain(values[i], parsed[i])
		}
		if err := visit(values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
