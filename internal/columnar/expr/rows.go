package expr

import (
	"github.com/apache/arrow-go/v18/arrow"
)

type rowsTest struct {
	unprunable
	reads   []string
	forRows func(arrow.RecordBatch) RowTest
}

// Rows is a condition of the caller's own, on the named columns. Over is called for each batch,
// and may return nil if no row of it meets the condition.
// To have it rule parts of a table out, join it with a Hint that holds wherever it does.
func Rows(columns []string, over func(arrow.RecordBatch) RowTest) Expr {
	return &rowsTest{reads: columns, forRows: over}
}

// sieveTest is a rowsTest that Split counts as a search.
type sieveTest struct{ rowsTest }

// SearchRows is Rows for a search that leaves out most rows, and whose over any number of goroutines may call.
// It becomes part of the sieve: see Split.
func SearchRows(columns []string, over func(arrow.RecordBatch) RowTest) Expr {
	return &sieveTest{rowsTest{reads: columns, forRows: over}}
}

func (r *rowsTest) columns() []string                    { return r.reads }
func (r *rowsTest) over(batch arrow.RecordBatch) RowTest { return r.forRows(batch) }

// unprunable is for the kinds of condition of which facts tell nothing.
type unprunable struct{}

func (unprunable) prunes() bool        { return false }
func (unprunable) mayMatch(Facts) bool { return true }
