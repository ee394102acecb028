package logql

import "regexp/syntax"

// The regular expressions of a query may together have stepsPerByte for their own text, and mostRegexpSteps more.
// A repetition is compiled to so many copies. A few kilobytes of those could take a gigabyte, or minutes for one line.
const stepsPerByte, mostRegexpSteps = 2, 10_000

// affordable returns a regular expression, unless the query's have become too large with it.
// One that is wrong is left for its compiler to refuse.
func (p *parser) affordable(expression string) string {
	if parsed, err := syntax.Parse(expression, syntax.Perl); err == nil {
		p.regexpSteps += max(stepsOf(parsed)-stepsPerByte*len(expression), 0)
	}
	if p.regexpSteps > mostRegexpSteps {
		p.fail("the query's regular expressions are too large at %.50q; use * or + for long repetitions", expression)
		return ""
	}
	return expression
}

// stepsOf is about the number of instructions that an expression is compiled to, or a little more.
func stepsOf(e *syntax.Regexp) int {
	steps := 1
	for _, part := range e.Sub {
		steps += stepsOf(part)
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
