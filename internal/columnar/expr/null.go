package expr

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type nullTest struct {
	column string
	isNull bool
}

// IsNull holds where a column has no value.
func IsNull(column string) Expr { return nullTest{column, true} }

// NotNull holds where a column has a value.
func NotNull(column string) Expr { return nullTest{column, false} }

func (n nullTest) columns() []string { return []string{n.column} }
func (nullTest) prunes() bool        { return true }

func (n nullTest) mayMatch(facts Facts) bool {
	if n.isNull {
		return !facts(n.column).NoNulls
	}
	return !facts(n.column).OnlyNulls
}

func (n nullTest) over(batch arrow.RecordBatch) RowTest {
	column := vector.Named(batch, n.column)
	if column != nil && (n.isNull && column.NullN() == 0 || !n.isNull && column.NullN() == column.Len()) {
		return nil
	}
	return func(row int) bool { return (column == nil || column.IsNull(row)) == n.isNull }
}
