package expr

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type nestedTest struct {
	unprunable
	column       string
	key, value   func(string) bool // key is nil for a list
	keys, values vector.Memo[bool]
}

// SomeEntry holds where a map of strings has an entry whose key and value both pass.
func SomeEntry(column string, key, value func(string) bool) Expr {
	return &nestedTest{column: column, key: key, value: value}
}

// SomeItem holds where a list of strings has one that passes.
func SomeItem(column string, value func(string) bool) Expr {
	return &nestedTest{column: column, value: value}
}

func (n *nestedTest) columns() []string { return []string{n.column} }

func (n *nestedTest) over(batch arrow.RecordBatch) RowTest {
	switch column := vector.Named(batch, n.column).(type) {
	case *array.Map:
		if n.key != nil {
			return some(column, overTexts(&n.keys, column.Keys(), n.key), overTexts(&n.values, column.Items(), n.value))
		}
	case *array.List:
		if n.key == nil {
			return some(column, overTexts(&n.values, column.ListValues(), n.value), always)
		}
	}
	return never
}

// some holds for a row that has an element which passes both tests.
func some(column array.ListLike, first, second func(element int) bool) RowTest {
	return func(row int) bool {
		for i, end := column.ValueOffsets(row); i < end; i++ {
			if first(int(i)) && second(int(i)) {
				return column.IsValid(row)
			}
		}
		return false
	}
}
