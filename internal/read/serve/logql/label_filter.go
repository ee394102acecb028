package logql

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

// deepestFilter bounds the recursion.
const deepestFilter = 50

// filter is a label filter.
type filter struct {
	holds stage
	reads []string
	// It holds only for an entry that has one label of each of these lists.
	demands [][]Label
}

// labelFilter reads comparisons that are joined by "or", or else by "and", commas or nothing.
// Loki's manual does not give "and" its usual precedence, so a mixture needs parentheses.
func (p *parser) labelFilter(depth int) filter {
	if depth > deepestFilter {
		p.fail("a label filter may have at most %d levels of parentheses", deepestFilter)
	}
	parts := []filter{p.comparison(depth)}
	var hasOr, hasAnd bool
	for {
		if p.take("or") {
			hasOr = true
		} else if p.take("and", ",") || isName(p.peek()) || p.peek() == "(" {
			hasAnd = true
		} else {
			break
		}
		parts = append(parts, p.comparison(depth))
	}
	if hasOr && hasAnd {
		p.refuse(`a label filter that mixes "and" with "or" without parentheses`)
	}
	return joined(parts, hasOr)
}

func joined(parts []filter, isOr bool) (all filter) {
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
	if len(p.left) > 1 && orders[p.peek()] != nil && startsNumber(p.left[1]) {
		return filter{holds: p.numberComparison(name, orders[p.next()]), reads: []string{name}}
	}
	m := p.matcher(name)
	f := filter{holds: func(e *Entry) bool { return m.Matches(e.Labels.Get(name)) }, reads: []string{name}}
	if oneOf := DemandOf(m); oneOf != nil {
		f.demands = [][]Label{oneOf}
	}
	return f
}

func startsNumber(token string) bool {
	return token[0] == '-' || token[0] == '.' || '0' <= token[0] && token[0] <= '9'
}

// quantities are the ways to read a number. The first that can read the query's is used for the labels too.
var quantities = []func(string) (float64, error){
	func(text string) (float64, error) { return strconv.ParseFloat(text, 64) },
	func(text string) (float64, error) {
		if d, err := model.ParseDuration(text); err == nil {
			return float64(d), nil
		}
		d, err := time.ParseDuration(text)
		return float64(d), err
	},
	func(text string) (float64, error) {
		bytes, err := humanize.ParseBytes(text)
		return float64(bytes), err
	},
}

func (p *parser) numberComparison(name string, holds func(order int) bool) stage {
	for _, read := range quantities {
		bound, err := read(p.peek())
		if err != nil {
			continue
		}
		written := p.next()
		return func(e *Entry) bool {
			text := e.Labels.Get(name)
			if text == "" {
				return false
			}
			number, err := read(text)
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
