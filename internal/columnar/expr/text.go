package expr

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type textTest struct {
	unprunable
	column string
	holds  func(string) bool
	memo   vector.Memo[bool]
}

// Text holds where a column has a string that passes a test.
func Text(column string, holds func(string) bool) Expr {
	return &textTest{column: column, holds: holds}
}

// mostLookUps is the number of values beyond which Bloom filters and indexes rule out too little to be worth asking.
const mostLookUps = 256

// In holds where a column has one of some strings.
func In(column string, values ...string) Expr {
	set, equalities := map[string]bool{}, []Expr{}
	for _, value := range values {
		set[value], equalities = true, append(equalities, Compare(column, Equal, value))
	}
	isIn := Text(column, func(cell string) bool { return set[cell] })
	if len(values) > mostLookUps {
		return isIn
	}
	return And(Hint(Or(equalities...)), isIn)
}

func (t *textTest) columns() []string { return []string{t.column} }

func (t *textTest) over(batch arrow.RecordBatch) RowTest {
	return overTexts(&t.memo, vector.Named(batch, t.column), t.holds)
}

// overTexts is false for a null, and for all of an array that is nil or holds no text.
func overTexts(memo *vector.Memo[bool], cells arrow.Array, holds func(string) bool) RowTest {
	if !vector.IsText(cells) {
		return never
	}
	return memo.OverNullable(cells, holds)
}
