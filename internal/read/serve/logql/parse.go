package logql

import (
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/regexps"
)

// Parse reads a query. Its errors are for the query's author.
func Parse(text string) (q Query, _ error) {
	p := parser{tokens: tokensOf(text)}
	open := 0
	for p.ahead(open) == "(" {
		open++
	}
	if p.ahead(open) == "{" {
		q.Logs = p.logQuery(open)
	} else {
		q.Metric = p.metricQuery()
	}
	if p.peek() != "" {
		p.failToFind("the end")
	}
	return q, p.err
}

// parser has a method for each part of the grammar. What they return after an error is never used.
type parser struct {
	tokens
	metric   Metric
	operands int
	// regexps is what its regular expressions have spent.
	regexps regexps.Budget
}

// LinesAreNoNumbers is the error for a selector where a metric must stand.
const LinesAreNoNumbers = "a selector gives lines, not numbers; put it inside a function such as count_over_time"

// logQuery reads one that so many parentheses enclose.
func (p *parser) logQuery(open int) *Logs {
	p.left = p.left[open:]
	l := p.selector()
	p.pipeline(l)
	for open > 0 && p.take(")") {
		open--
	}
	switch {
	case p.atUnwrap():
		p.fail("unwrap must stand inside a function such as sum_over_time")
	case precedences[p.keyword()] > 0:
		p.fail(LinesAreNoNumbers)
	case open > 0:
		p.failToFind(")")
	}
	return l
}

func (p *parser) selector() *Logs {
	l := &Logs{}
	p.expect("{")
	for more := p.peek() != "}"; more; more = p.take(",") {
		l.Selector = append(l.Selector, p.matcher(p.name()))
	}
	p.expect("}")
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
	value := p.text()
	if matchType == labels.MatchRegexp || matchType == labels.MatchNotRegexp {
		value = p.affordable(value)
	}
	m, err := labels.NewMatcher(matchType, name, value)
	if err != nil {
		p.fail("the pattern for %s is wrong: %.200v", name, err)
		return labels.MustNewMatcher(labels.MatchEqual, name, "")
	}
	return m
}

// affordable returns a regular expression, unless the query's have become too large with it.
func (p *parser) affordable(expression string) string {
	if err := p.regexps.Spend(expression); err != nil {
		p.fail("%v", err)
		return ""
	}
	return expression
}
