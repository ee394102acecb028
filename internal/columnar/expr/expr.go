// Package expr is the one kind of condition on rows. Every query language is parsed to it.
//
// A condition answers three questions: which Columns it reads, whether a file or a row group MayMatch going by a few
// Facts, and which rows of a batch to Select. It tests each entry of a dictionary once, however many rows share it.
//
// It is true or false of a row, and never unknown: no test of a value holds for a null, and Not holds wherever its
// part does not. A column that a batch lacks is all nulls.
package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
)

// Expr is a condition on a table's top-level columns. Nil holds for every row.
//
// It remembers its results for the dictionaries that it last saw, so only one goroutine may test rows with it,
// unless it is a sieve: see Split.
// Any number may ask about its columns, or whether a part may match.
type Expr interface {
	columns() []string
	// prunes is false if mayMatch is true whatever the facts.
	prunes() bool
	// mayMatch must be true of a part that has a matching row. Where a fact is missing, it is true.
	mayMatch(facts Facts) bool
	// over may return nil if no row of the batch meets it, which spares them all a test.
	over(batch arrow.RecordBatch) RowTest
}

// RowTest reports whether a row of some batch meets a condition.
type RowTest = func(row int) bool

// Column is what is known of one column in a part of a table. The zero Column knows nothing.
type Column struct {
	// No value lies below Least or above Greatest. Each is an int64, a float64, a string or a time.Time,
	// or nil if it is not known. A date is the time at which it begins in UTC.
	Least, Greatest    any
	NoNulls, OnlyNulls bool
	// Absent has strings that the column is known not to hold.
	Absent map[string]bool
	// Lacks, if set, reports whether none of the column's texts has a term.
	Lacks func(index.Term) bool
}

func (c Column) mayHaveAll(terms []index.Term) bool {
	return c.Lacks == nil || !slices.ContainsFunc(terms, c.Lacks)
}

// Facts tells what is known of a column, by its name.
type Facts func(column string) Column

// Columns names those that a batch needs for the condition to be tested. Some may be there twice.
func Columns(e Expr) []string {
	if e == nil {
		return nil
	}
	return e.columns()
}

// Prunes reports whether any facts could rule a part out.
func Prunes(e Expr) bool { return e != nil && e.prunes() }

// MayMatch reports whether a part with these facts can have a row for which the condition holds.
func MayMatch(e Expr, facts Facts) bool { return e == nil || e.mayMatch(facts) }

// Over returns the test for the rows of a batch, for a reader that asks about only some. It lasts until the next call.
func Over(e Expr, batch arrow.RecordBatch) RowTest {
	if e == nil {
		return always
	}
	if holds := e.over(batch); holds != nil {
		return holds
	}
	return never
}

// Select returns those of some rows for which the condition holds, in their order. It reuses rows.
func Select(e Expr, batch arrow.RecordBatch, rows []int32) []int32 {
	switch e := e.(type) {
	case nil, hint:
		return rows
	case and:
		for i := 0; i < len(e) && len(rows) > 0; i++ {
			rows = Select(e[i], batch, rows)
		}
		return rows
	}
	holds := e.over(batch)
	if holds == nil {
		return rows[:0]
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return !holds(int(row)) })
}

// Sought returns, by column, the strings that a condition asks for. Those are worth looking up for Column.Absent.
func Sought(e Expr) map[string][]string {
	sought := map[string][]string{}
	for _, leaf := range leaves(e) {
		if c, ok := leaf.(*comparison); ok && c.op == Equal {
			if text, isText := c.value.(string); isText {
				sought[c.column] = append(sought[c.column], text)
			}
		}
	}
	return sought
}

// SoughtTerms returns the terms that are worth looking up for Column.Lacks, in an index of some columns.
// Of each list, one missing term is enough, and the first is the likeliest to be.
func SoughtTerms(e Expr, isCovered func(column string) bool) (lists [][]index.Term) {
	for _, leaf := range leaves(e) {
		switch leaf := leaf.(type) {
		case *comparison:
			if len(leaf.terms) > 0 && isCovered(leaf.column) {
				lists = append(lists, leaf.terms)
			}
		case *search:
			if isCovered(leaf.column) {
				lists = append(lists, leaf.terms...)
			}
		}
	}
	return lists
}

func always(int) bool { return true }
func never(int) bool  { return false }
