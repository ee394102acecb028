package records

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Field reads one part of each record. Keep it from batch to batch. It is for one goroutine.
type Field[T any] struct {
	// Columns are those that a batch must have.
	Columns []string
	// Over returns a function that is valid until the next call. What that gives outlasts the batch.
	Over func(arrow.RecordBatch) func(row int) T
}

// Where holds for the records whose part passes a test.
func (f Field[T]) Where(passes func(T) bool) expr.Expr {
	return expr.Rows(f.Columns, func(batch arrow.RecordBatch) expr.RowTest {
		of := f.Over(batch)
		return func(row int) bool { return passes(of(row)) }
	})
}

// Texts reads a column of strings, and gives "" for a null. Rows that share a dictionary's entry share its copy.
func Texts(column string) Field[string] {
	var copies vector.Memo[string]
	return Field[string]{[]string{column}, func(batch arrow.RecordBatch) func(int) string {
		return copies.OverNullable(vector.Named(batch, column), strings.Clone)
	}}
}
