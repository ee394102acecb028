package logql

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
)

// deepestFilter bounds the recursion.
const deepestFilter = 50

// filter is a label filter.
type filter struct {
	holds func(*Entry) bool
	reads []string
	// It holds only for an entry that has one label of each of these lists.
	demands [][]Label
}

// labelFilterStage also notes what the filter demands of the stored log.
func (p *parser) labelFilterStage(l *Logs) stage {
	f := p.labelFilter(0)
	isComputed := func(label Label) bool { return l.computesAny || slices.Contains(l.computed, label.Name) }
	for _, oneOf := range f.demands {
		if !slices.ContainsFunc(oneOf, isComputed) {
			l.Demands = append(l.Demands, Demand{oneOf, l.parsers})
		}
	}
	s := stage{run: f.holds, Needs: Needs{Labels: f.reads}}
	if slices.Contains(f.reads, ErrorLabel) {
		s.run = func(e *Entry) bool {
			e.isErrorWanted = e.Labels.Get(ErrorLabel) != ""
			return f.holds(e)
		}
	}
	return s
}

// labelFilter reads comparisons that are joined by "or", or more tightly by "and", commas or nothing.
func (p *parser) labelFilter(depth int) filter {
	if depth > deepestFilter {
		p.fail("a label filter may have at most %d levels of parentheses", deepestFilter)
	}
	var alternatives []filter
	for more := true; more; more = p.take("or") {
		parts := []filter{p.comparison(depth)}
		for p.take("and", ",") || p.peek() == "(" || isName(p.peek()) && p.keyword() != "or" {
			parts = append(parts, p.comparison(depth))
		}
		alternatives = append(alternatives, joined(parts, false))
	}
	return joined(alternatives, true)
}

func joined(parts []filter, isOr bool) (all filter) {
	if len(parts) == 1 {
		return parts[0]
	}
	all.holds = func(e *Entry) bool {
		for _, part := range parts {
			if part.holds(e) == isOr {
				return isOr
			}
		}
		return !isOr
	}
	for _, part := range parts {
		all.reads, all.demands = append(all.reads, part.reads...), append(all.demands, part.demands...)
	}
	switch {
	case !isOr:
	case slices.ContainsFunc(parts, func(part filter) bool { return part.demands == nil }):
		all.demands = nil
	default:
		all.demands = [][]Label{slices.Concat(all.demands...)}
	}
	return all
}

// DemandOf returns the labels of which a matcher needs one, or nil if it may pass without.
func DemandOf(m *labels.Matcher) (oneOf []Label) {
	var values []string
	switch m.Type {
	case labels.MatchEqual:
		values = []string{m.Value}
	case labels.MatchRegexp:
		values = m.SetMatches()
	}
	if slices.Contains(values, "") {
		return nil
	}
	for _, value := range values {
		oneOf = append(oneOf, Label{Name: m.Name, Value: value})
	}
	return oneOf
}

var orders = map[string]func(order int) bool{
	"=": func(o int) bool { return o == 0 }, "==": func(o int) bool { return o == 0 },
	"!=": func(o int) bool { return o != 0 },
	">":  func(o int) bool { return o > 0 }, ">=": func(o int) bool { return o >= 0 },
	"<": func(o int) bool { return o < 0 }, "<=": func(o int) bool { return o <= 0 },
}

func (p *parser) comparison(depth int) filter {
	if p.take("(") {
		inner := p.labelFilter(depth + 1)
		p.expect(")")
		return inner
	}
	name := p.name()
	if orders[p.peek()] != nil && p.atNumber(1) {
		return filter{holds: p.numberComparison(name, orders[p.next()]), reads: []string{name}}
	}
	if isEqual := p.peek() == "="; p.atAddresses(1) && p.take("=", "!=") {
		search := p.addresses()
		return filter{reads: []string{name}, holds: func(e *Entry) bool {
			value := e.Labels.Get(name)
			return value != "" && search.Finds(value) == isEqual
		}}
	}
	m := p.matcher(name)
	f := filter{holds: func(e *Entry) bool { return m.Matches(e.Labels.Get(name)) }, reads: []string{name}}
	if oneOf := DemandOf(m); oneOf != nil {
		f.demands = [][]Label{oneOf}
	}
	return f
}

// quantities are the ways to read a number. The first that can read the query's is used for the labels too.
var quantities = []struct{ bound, label quantity }{
	{readLiteral, readNumber}, {readSeconds, readSeconds}, {readBytes, readBytes},
}

func (p *parser) numberComparison(name string, holds func(order int) bool) func(*Entry) bool {
	sign := p.sign()
	for _, read := range quantities {
		bound, err := read.bound(p.peek())
		if err != nil {
			continue
		}
		written := p.next()
		if sign < 0 {
			bound, written = -bound, "-"+written
		}
		return func(e *Entry) bool {
			text := e.Labels.Get(name)
			if text == "" {
				return false
			}
			number, err := read.label(text)
			if err != nil {
				const details = "%s is %.100q, which cannot be compared with %s"
				e.fail("LabelFilterErr", fmt.Sprintf(details, name, text, written))
				return true
			}
			return !math.IsNaN(number) && holds(cmp.Compare(number, bound))
		}
	}
	p.failToFind("a number, a duration or a size")
	return nil
}
