package logql

import (
	"fmt"
	"slices"
)

const (
	ofOr = 1 + iota
	ofAnd
	ofComparisons
	ofSums
	ofProducts
	ofPowers
)

// precedences are higher for the operators that bind more tightly.
var precedences = map[string]int{
	"or": ofOr, "and": ofAnd, "unless": ofAnd,
	"==": ofComparisons, "!=": ofComparisons, ">": ofComparisons, ">=": ofComparisons,
	"<": ofComparisons, "<=": ofComparisons,
	"+": ofSums, "-": ofSums, "*": ofProducts, "/": ofProducts, "%": ofProducts, "^": ofPowers,
}

// expression reads operands for as long as operators of at least some precedence join them.
// PromQL refuses modifiers that mean nothing where they stand, so those are left out.
func (p *parser) expression(least int) term {
	left := p.operand()
	for precedences[p.keyword()] >= least {
		operator := p.keyword()
		p.next()
		precedence, isBool, matching := precedences[operator], p.take("bool"), p.matching()
		right := p.expression(min(precedence+1, ofPowers)) // Powers alone group from the right.
		isScalar, hasScalar := left.isScalar && right.isScalar, left.isScalar || right.isScalar
		switch {
		case precedence <= ofAnd && hasScalar:
			p.fail("the operator %s needs series on both sides; write vector(1) for 1", operator)
		case precedence == ofComparisons && (isBool || isScalar):
			operator += " bool"
		}
		if !hasScalar {
			operator += matching.on
		}
		if !hasScalar && precedence > ofAnd {
			operator += matching.group
			for _, name := range matching.included {
				p.metric.copies = append(p.metric.copies, labelCopy{to: name, from: name, times: 1})
			}
		}
		left = term{promQL: fmt.Sprintf("(%s %s %s)", left.promQL, operator, right.promQL), isScalar: isScalar}
	}
	if word := p.keyword(); word == "offset" || word == "@" || word == "[" {
		p.refuse("%q outside a range aggregation, as in rate({…}[5m] offset 1h),", word)
	}
	return left
}

// matching has the modifiers that pair the series of two operands, in PromQL.
type matching struct {
	on, group string
	included  []string
}

func (p *parser) matching() (m matching) {
	kind := p.keyword()
	if !p.take("on", "ignoring") {
		return m
	}
	names := p.names()
	m.on = " " + kind + " " + quotedList(names)
	side := p.keyword()
	if !p.take("group_left", "group_right") {
		return m
	}
	if p.peek() == "(" {
		isShared := func(name string) bool { return kind == "on" && slices.Contains(names, name) }
		m.included = slices.DeleteFunc(p.names(), isShared)
	}
	m.group = " " + side + " " + quotedList(m.included)
	return m
}
