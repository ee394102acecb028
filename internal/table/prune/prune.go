// Package prune tells from a few facts that a file or a row group has no row that a reader wants.
//
// A Filter never picks rows. It may be wider than the reader's own condition, but never narrower:
// where a fact is missing or of another type, the part must be read.
package prune

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Column is what is known of one column in a part of a table. The zero Column knows nothing.
type Column struct {
	// No value lies below Least or above Greatest. Each is an int64, a float64, a string or a time.Time,
	// or nil if it is not known. A date is the time at which it begins in UTC.
	Least, Greatest    any
	NoNulls, OnlyNulls bool
	// Absent has strings that the column is known not to hold.
	Absent map[string]bool
}

// Facts tells what is known of a column, by its name.
type Facts func(column string) Column

// Filter is a condition on a table's top-level columns. Nil holds for every row.
type Filter interface {
	mayMatch(facts Facts) bool
}

// MayMatch reports whether a part with these facts can have a row for which a filter holds.
func MayMatch(f Filter, facts Facts) bool { return f == nil || f.mayMatch(facts) }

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
}

// Compare compares a column with an int64, a float64, a string, a time.Time or a vector.Day.
func Compare(column string, op Op, value any) Filter {
	if day, ok := value.(vector.Day); ok {
		value = day.Start()
	}
	return comparison{column, op, value}
}

func (c comparison) mayMatch(facts Facts) bool {
	column := facts(c.column)
	if column.OnlyNulls {
		return false
	}
	least, greatest := order(column.Least, c.value, -1), order(column.Greatest, c.value, 1)
	switch c.op {
	case Equal:
		text, isText := c.value.(string)
		return least <= 0 && greatest >= 0 && (!isText || !column.Absent[text])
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

type (
	isNull  string
	notNull string
	and     []Filter
	or      []Filter
)

// IsNull holds where a column has no value.
func IsNull(column string) Filter { return isNull(column) }

// NotNull holds where a column has a value.
func NotNull(column string) Filter { return notNull(column) }

// And holds where all the filters do.
func And(filters ...Filter) Filter {
	filters = slices.DeleteFunc(slices.Clone(filters), isNil)
	if len(filters) == 0 {
		return nil
	}
	return and(filters)
}

// Or holds where any of the filters does, and so nowhere if there are none.
func Or(filters ...Filter) Filter {
	if slices.ContainsFunc(filters, isNil) {
		return nil
	}
	return or(filters)
}

func isNil(f Filter) bool { return f == nil }

func (n isNull) mayMatch(facts Facts) bool  { return !facts(string(n)).NoNulls }
func (n notNull) mayMatch(facts Facts) bool { return !facts(string(n)).OnlyNulls }

func (a and) mayMatch(facts Facts) bool {
	return !slices.ContainsFunc(a, func(f Filter) bool { return !f.mayMatch(facts) })
}

func (o or) mayMatch(facts Facts) bool {
	return slices.ContainsFunc(o, func(f Filter) bool { return f.mayMatch(facts) })
}

// Sought returns, by column, the strings that a filter asks for. Those are worth looking up for Column.Absent.
func Sought(f Filter) map[string][]string {
	sought := map[string][]string{}
	for pending := []Filter{f}; len(pending) > 0; pending = pending[1:] {
		switch f := pending[0].(type) {
		case comparison:
			if text, isText := f.value.(string); isText && f.op == Equal {
				sought[f.column] = append(sought[f.column], text)
			}
		case and:
			pending = append(pending, f...)
		case or:
			pending = append(pending, f...)
		}
	}
	return sought
}
