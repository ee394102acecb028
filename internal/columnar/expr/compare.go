package expr

import (
	"cmp"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Op is a way to compare.
type Op string

// The comparisons. As in SQL, none holds for a null.
const (
	Equal          Op = "="
	NotEqual       Op = "<>"
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
)

type comparison struct {
	column string
	op     Op
	value  any
	terms  []index.Term // of a string that it must equal
	memo   vector.Memo[bool]
}

// Compare compares a column with an int64, a float64, a string, a time.Time or a vector.Day.
// It holds for no NaN, and for no cell of another type.
func Compare(column string, op Op, value any) Expr {
	if day, ok := value.(vector.Day); ok {
		value = day.Start()
	}
	c := &comparison{column: column, op: op, value: value}
	if text, isText := value.(string); isText && op == Equal {
		c.terms = index.OfNeedle(needle.Whole(text))
	}
	return c
}

func (c *comparison) columns() []string { return []string{c.column} }
func (*comparison) prunes() bool        { return true }

func (c *comparison) mayMatch(facts Facts) bool {
	column := facts(c.column)
	if column.OnlyNulls {
		return false
	}
	least, greatest := order(column.Least, c.value, -1), order(column.Greatest, c.value, 1)
	switch c.op {
	case Equal:
		text, isText := c.value.(string)
		return least <= 0 && greatest >= 0 && (!isText || !column.Absent[text]) && column.mayHaveAll(c.terms)
	case NotEqual:
		return least != 0 || greatest != 0
	case Less:
		return least < 0
	case LessOrEqual:
		return least <= 0
	case Greater:
		return greatest > 0
	default:
		return greatest >= 0
	}
}

func (c *comparison) over(batch arrow.RecordBatch) RowTest {
	column := vector.Named(batch, c.column)
	if want, isText := c.value.(string); isText {
		return overTexts(&c.memo, column, func(cell string) bool { return c.admits(cmp.Compare(cell, want)) })
	}
	return func(row int) bool {
		const unknown = 2
		cell := vector.Value(column, row)
		if day, isDay := cell.(vector.Day); isDay {
			cell = day.Start()
		}
		found := order(cell, c.value, unknown)
		return found != unknown && c.admits(found)
	}
}

// admits takes the order of a cell and the value.
func (c *comparison) admits(order int) bool {
	switch {
	case order < 0:
		return c.op == Less || c.op == LessOrEqual || c.op == NotEqual
	case order > 0:
		return c.op == Greater || c.op == GreaterOrEqual || c.op == NotEqual
	}
	return c.op == Equal || c.op == LessOrEqual || c.op == GreaterOrEqual
}

// order compares a bound with a value. It returns unknown if they cannot be compared.
func order(bound, value any, unknown int) int {
	switch bound := bound.(type) {
	case int64:
		if value, ok := value.(int64); ok {
			return cmp.Compare(bound, value)
		}
	case float64:
		if value, ok := value.(float64); ok && !math.IsNaN(bound) && !math.IsNaN(value) {
			return cmp.Compare(bound, value)
		}
	case string:
		if value, ok := value.(string); ok {
			return cmp.Compare(bound, value)
		}
	case time.Time:
		if value, ok := value.(time.Time); ok {
			return bound.Compare(value)
		}
	}
	return unknown
}
