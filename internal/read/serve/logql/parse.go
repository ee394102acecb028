package logql

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

// Parse reads a query. Its errors are for the query's author.
func Parse(text string) (Query, error) {
	p := parser{tokensOf(text)}
	q := p.query()
	p.end()
	return q, p.err
}

// parser has a method for each part of the grammar. What they return after an error is never used.
type parser struct{ tokens }

var operators = strings.Fields("+ - * / % ^ == != > >= < <= and or unless")

func (p *parser) end() {
	token := p.peek()
	if strings.HasPrefix(token, "-") { // It has become the sign of a number.
		token = "-"
	}
	if slices.Contains(operators, token) {
		p.refuse("the operator %s between queries", token)
	} else if token != "" {
		p.failToFind("the end")
	}
}

// inParentheses reads something that any number of them may enclose.
func (p *parser) inParentheses(read func()) {
	open := 0
	for p.take("(") {
		open++
	}
	read()
	for range open {
		p.close()
	}
}

func (p *parser) close() {
	if slices.Contains(operators, p.peek()) {
		p.end()
	}
	p.expect(")")
}

func (p *parser) query() (q Query) {
	p.inParentheses(func() {
		switch p.peek() {
		case "{":
			q.Logs = p.logs()
		case "vector":
			q.Constant = p.constant()
		case "sum":
			q.Count = p.sum()
		default:
			q.Count = p.count()
		}
	})
	return q
}

func (p *parser) constant() *float64 {
	var total float64
	for more := true; more; more = p.take("+") {
		if !p.take("vector") {
			p.refuse("adding anything but vector() to vector()")
		}
		p.expect("(")
		number, err := strconv.ParseFloat(p.peek(), 64)
		if err != nil {
			p.failToFind("a number")
		}
		p.next()
		p.expect(")")
		total += number
	}
	return &total
}

func (p *parser) sum() (c *Count) {
	p.expect("sum")
	by, isGrouped := p.grouping()
	p.expect("(")
	p.inParentheses(func() { c = p.count() })
	p.close()
	if !isGrouped {
		by, _ = p.grouping()
	}
	c.IsSummed, c.By = true, by
	return c
}

func (p *parser) grouping() (names []string, isGiven bool) {
	if p.peek() == "without" {
		p.refuse("without")
	}
	if !p.take("by") {
		return nil, false
	}
	p.expect("(")
	for more := p.peek() != ")"; more; more = p.take(",") {
		names = append(names, p.name())
	}
	p.expect(")")
	slices.Sort(names)
	return slices.Compact(names), true
}

func (p *parser) count() *Count {
	function := p.peek()
	switch {
	case p.take("count_over_time", "rate"):
	case function == "sum":
		p.refuse("a sum inside a sum")
	case isName(function):
		p.refuse("the function %.50s", function)
	default:
		p.failToFind("a selector in braces, or a function")
	}
	c := &Count{PerSecond: function == "rate"}
	p.expect("(")
	p.inParentheses(func() { c.Logs = p.logs() })
	c.Window = p.window()
	p.pipeline(c.Logs) // It may stand on either side of the window.
	p.close()
	return c
}

func (p *parser) window() time.Duration {
	p.expect("[")
	window, err := model.ParseDuration(p.peek())
	if err != nil || window <= 0 {
		p.failToFind("a duration such as 5m")
	}
	p.next()
	p.expect("]")
	if p.peek() == "offset" {
		p.refuse("offset")
	}
	return time.Duration(window)
}

func (p *parser) logs() *Logs {
	l := &Logs{}
	p.expect("{")
	for more := p.peek() != "}"; more; more = p.take(",") {
		l.Selector = append(l.Selector, p.matcher(p.name()))
	}
	p.expect("}")
	p.pipeline(l)
	return l
}

var matchTypes = map[string]labels.MatchType{
	"=": labels.MatchEqual, "==": labels.MatchEqual, "!=": labels.MatchNotEqual,
	"=~": labels.MatchRegexp, "!~": labels.MatchNotRegexp,
}

// matcher reads an operator and a string.
func (p *parser) matcher(name string) *labels.Matcher {
	matchType, isKnown := matchTypes[p.peek()]
	if !isKnown {
		p.failToFind("=, !=, =~ or !~")
	}
	p.next()
	m, err := labels.NewMatcher(matchType, name, p.text())
	if err != nil {
		p.fail("the pattern for %s is wrong: %.200v", name, err)
	}
	return m
}
