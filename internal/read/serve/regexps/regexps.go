// Package regexps bounds what the regular expressions of a query cost, before any is compiled.
//
// A repetition is compiled to so many copies. A few kilobytes of those could take a gigabyte, or minutes for one line.
package regexps

import (
	"fmt"
	"regexp/syntax"
)

// The expressions may together have stepsPerByte for their own text, and mostSteps more.
const stepsPerByte, mostSteps = 2, 10_000

// Budget is that of one query. Its zero value has nothing spent.
type Budget struct{ steps int }

// Spend fails if the query's expressions have become too large with this one.
// One that is wrong is left for its compiler to refuse.
func (b *Budget) Spend(expression string) error {
	if parsed, err := syntax.Parse(expression, syntax.Perl); err == nil {
		b.steps += max(StepsOf(parsed)-stepsPerByte*len(expression), 0)
	}
	if b.steps > mostSteps {
		const tooLarge = "the query's regular expressions are too large at %.50q; use * or + for long repetitions"
		return fmt.Errorf(tooLarge, expression)
	}
	return nil
}

// StepsOf is about the number of instructions that an expression is compiled to, or a little more.
func StepsOf(e *syntax.Regexp) int {
	steps := 1
	for _, part := range e.Sub {
		steps += StepsOf(part)
	}
	switch e.Op {
	case syntax.OpLiteral:
		return len(e.Rune)
	case syntax.OpAlternate:
		return steps + len(e.Sub)
	case syntax.OpCapture:
		return steps + 3 // Its start and its end each take an instruction, and a place in every thread.
	case syntax.OpRepeat:
		return 1 + (steps-1)*max(e.Min, e.Max, 1) + max(e.Max-e.Min, 0)
	default:
		return steps
	}
}
