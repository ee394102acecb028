package expr

import (
	"github.com/apache/arrow-go/v18/arrow"
)

type hint struct{ Expr }

// Hint rules out the same parts of a table as a condition, but reads no column and holds for every row.
// It is for a reader that judges the rows itself, as DuckDB does. Any number of goroutines may use it.
func Hint(e Expr) Expr {
	if !Prunes(e) {
		return nil
	}
	return hint{e}
}

func (hint) columns() []string              { return nil }
func (hint) over(arrow.RecordBatch) RowTest { return always }
