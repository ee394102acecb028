package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

type (
	and []Expr
	or  []Expr
	not struct{ Expr }
)

// And holds where all its parts do. They are tested in order, so the cheap ones should come first.
func And(parts ...Expr) Expr {
	parts = slices.DeleteFunc(slices.Clone(parts), isNil)
	if len(parts) == 0 {
		return nil
	}
	return and(parts)
}

// Or holds where any of its parts does, and so nowhere if there are none.
func Or(parts ...Expr) Expr {
	if slices.ContainsFunc(parts, isNil) {
		return nil
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return or(parts)
}

// Not holds where its part does not. It rules no part of a table out.
func Not(part Expr) Expr {
	if part == nil {
		return Or()
	}
	return not{part}
}

func isNil(e Expr) bool { return e == nil }

func (a and) columns() []string { return columnsOfAll(a) }
func (a and) prunes() bool      { return slices.ContainsFunc(a, Prunes) }

func (a and) mayMatch(facts Facts) bool {
	return !slices.ContainsFunc(a, func(e Expr) bool { return !e.mayMatch(facts) })
}

func (a and) over(batch arrow.RecordBatch) RowTest { return firstThatIs(false, a, batch) }

func (o or) columns() []string { return columnsOfAll(o) }
func (o or) prunes() bool      { return !slices.ContainsFunc(o, func(e Expr) bool { return !e.prunes() }) }

func (o or) mayMatch(facts Facts) bool {
	return slices.ContainsFunc(o, func(e Expr) bool { return e.mayMatch(facts) })
}

func (o or) over(batch arrow.RecordBatch) RowTest { return firstThatIs(true, o, batch) }

func (not) prunes() bool        { return false }
func (not) mayMatch(Facts) bool { return true }

func (n not) over(batch arrow.RecordBatch) RowTest {
	holds := Over(n.Expr, batch)
	return func(row int) bool { return !holds(row) }
}

func columnsOfAll(parts []Expr) (names []string) {
	for _, part := range parts {
		names = append(names, part.columns()...)
	}
	return names
}

// firstThatIs returns a test that gives the deciding value as soon as a part does, and the other one if none does.
func firstThatIs(deciding bool, parts []Expr, batch arrow.RecordBatch) RowTest {
	var tests []RowTest
	for _, part := range parts {
		if holds := part.over(batch); holds != nil {
			tests = append(tests, holds)
		} else if !deciding {
			return nil
		}
	}
	switch len(tests) {
	case 0:
		return nil
	case 1:
		return tests[0]
	}
	return func(row int) bool {
		for _, holds := range tests {
			if holds(row) == deciding {
				return deciding
			}
		}
		return !deciding
	}
}
