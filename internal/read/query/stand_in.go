package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/read/query/scanfunc"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// DuckDB cannot serialize a plan that calls a function of its C API. So while a statement is being planned,
// each table is a call of one of DuckDB's own functions instead, with the same columns. The optimiser knows
// nothing of that function's values, and leaves its filters above it. It is never run.
const (
	standIn = "repeat_row"
	// standInMark begins its first argument, and is followed by the table's name.
	standInMark = "lakehouse table "
	// planningVariable is true during the planning. Unlike a view, a variable is no part of the user's transaction.
	planningVariable = "lakehouse_planning"
)

// relation returns what follows FROM to read a table. It has table.RowID, and then the table's columns.
func (s *Session) relation(ctx context.Context, name string) (string, error) {
	scan := scanfunc.Name + "(" + dialect.Literal(name) + ")"
	arguments, names := []string{dialect.Literal(standInMark + name)}, []string{"lakehouse_mark"}
	err := s.stream(ctx, "DESCRIBE FROM "+scan, func([]string) func(...any) error {
		return func(row ...any) error {
			names = append(names, dialect.Identifier(fmt.Sprint(row[0])))
			arguments = append(arguments, fmt.Sprint("NULL::", row[1]))
			return nil
		}
	})
	planned := fmt.Sprintf("SELECT * EXCLUDE (lakehouse_mark) FROM %s(%s, num_rows := %d) AS t(%s)",
		standIn, strings.Join(arguments, ", "), int64(1)<<40, strings.Join(names, ", "))
	return fmt.Sprintf("query(CASE WHEN getvariable('%s') THEN %s ELSE %s END)",
		planningVariable, dialect.Literal(planned), dialect.Literal("FROM "+scan)), err
}

// rowID is table.RowID's name in SQL.
var rowID = dialect.Identifier(table.RowID.Name)
