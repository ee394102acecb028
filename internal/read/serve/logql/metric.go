package logql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Metric is a query that gives numbers.
type Metric struct {
	// PromQL is the query with a metric's name in place of each range aggregation. It does not depend on the time.
	PromQL string
	// Ranges has the aggregation for each of those names.
	Ranges map[string]*Range
	// IsOrdered says that the order of its series means something.
	IsOrdered bool

	// copies are the ways in which it gives series further labels, the innermost first.
	copies []labelCopy
}

// labelCopy makes a label of so many copies of another, and of some more bytes.
type labelCopy struct {
	to, from    string
	times, more int
}

// Growth returns the most bytes of labels that PromQL adds to a series. It takes the length of each label's
// longest value, and updates that. Without this check, a short query could double a label until memory runs out.
func (m *Metric) Growth(longest map[string]int) (bytes int) {
	for _, c := range m.copies {
		length := min(c.times*longest[c.from]+c.more, math.MaxInt32)
		longest[c.to], bytes = max(longest[c.to], length), bytes+len(c.to)+length
	}
	return bytes
}

// term is a part of a metric query.
type term struct {
	promQL   string
	isScalar bool
	// only is set if the term is a range aggregation and nothing else.
	only *Range
}

func (p *parser) metricQuery() *Metric {
	p.metric.Ranges = map[string]*Range{}
	p.metric.PromQL = p.expression(1).promQL
	return &p.metric
}

// mostOperands bounds the recursion, here and in Prometheus's engine.
const mostOperands = 500

func (p *parser) operand() term {
	if p.operands++; p.operands > mostOperands {
		p.fail("a query may have at most %d operands, functions and parentheses", mostOperands)
	}
	switch word := p.keyword(); {
	case p.atNumber(0):
		return term{promQL: "(" + formatNumber(p.number()) + ")", isScalar: true}
	case p.take("-", "+"):
		inner := p.expression(precedences["^"])
		return term{promQL: "(" + word + inner.promQL + ")", isScalar: inner.isScalar}
	case p.take("("):
		inner := p.expression(1)
		p.expect(")")
		return inner
	case word == "{":
		p.fail(LinesAreNoNumbers)
	case p.take("vector"):
		p.expect("(")
		number := p.number()
		p.expect(")")
		return term{promQL: "vector(" + formatNumber(number) + ")"}
	case p.take("label_replace"):
		return p.labelReplace()
	case p.take("sort", "sort_desc"):
		p.expect("(")
		inner := p.series(word)
		p.expect(")")
		p.metric.IsOrdered = true
		return term{promQL: word + "(" + inner.promQL + ")"}
	case p.take(aggregations...):
		return p.aggregation(word)
	case functions[word] != nil:
		return p.rangeAggregation()
	case isName(word) && (p.ahead(1) == "(" || p.ahead(1) == "by" || p.ahead(1) == "without"):
		p.fail("LogQL has no function %.50s", p.peek())
	case isName(word):
		p.fail("%.50s is no function of logs; LogQL has no names of metrics", p.peek())
	default:
		p.failToFind("a selector in braces, or a function")
	}
	return term{}
}

func formatNumber(number float64) string { return strconv.FormatFloat(number, 'g', -1, 64) }

// series reads the argument of a function.
func (p *parser) series(function string) term {
	inner := p.expression(1)
	if inner.isScalar && p.peek() == "," && function != "label_replace" {
		p.fail("%s takes no parameter", function)
	} else if inner.isScalar {
		p.fail("%s needs series, not a number; write vector(1) for 1", function)
	}
	return inner
}

var aggregations = strings.Fields("sum avg min max count stddev stdvar topk bottomk approx_topk")

func (p *parser) aggregation(operator string) term {
	operator = strings.TrimPrefix(operator, "approx_")
	by, isGrouped := p.grouping()
	p.expect("(")
	parameter := ""
	if operator == "topk" || operator == "bottomk" {
		k := p.number()
		if k < 1 || k > math.MaxInt32 || k != math.Trunc(k) {
			p.fail("%s needs a whole number from 1 to two billion, not %v", operator, k)
		}
		p.expect(",")
		parameter, p.metric.IsOrdered = formatNumber(k)+", ", true
	}
	inner := p.series(operator)
	p.expect(")")
	if !isGrouped {
		by, _ = p.grouping()
	}
	if inner.only != nil && inner.only.absorb(operator, by) {
		return term{promQL: inner.promQL}
	}
	return term{promQL: fmt.Sprintf("%s %s (%s%s)", operator, by, parameter, inner.promQL)}
}

// Grouping tells which labels a series keeps.
type Grouping struct {
	// Names are in order. With Without, they are those that it does not keep.
	Names   []string
	Without bool
}

func (g Grouping) String() string {
	if g.Without {
		return "without " + quotedList(g.Names)
	}
	return "by " + quotedList(g.Names)
}

// quotedList is for PromQL, which would take some names for keywords.
func quotedList(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// Keeps reports whether a label tells series apart.
func (g Grouping) Keeps(name string) bool { return slices.Contains(g.Names, name) != g.Without }

func (p *parser) grouping() (_ Grouping, isGiven bool) {
	without := p.keyword() == "without"
	if !p.take("by", "without") {
		return Grouping{}, false
	}
	return Grouping{p.names(), without}, true
}

func (p *parser) labelReplace() term {
	p.expect("(")
	call := "label_replace(" + p.series("label_replace").promQL
	var texts [4]string
	for i := range texts {
		p.expect(",")
		texts[i] = p.text()
		call += ", " + strconv.QuoteToASCII(texts[i])
	}
	p.expect(")")
	to, replacement, from, pattern := texts[0], texts[1], texts[2], texts[3]
	if !isName(to) {
		p.fail("label_replace cannot make a label with the name %.50q", to)
	}
	if _, err := regexp.Compile("^(?s:" + p.affordable(pattern) + ")$"); err != nil {
		p.fail("the pattern of label_replace is wrong: %.200v", err)
	}
	p.metric.copies = append(p.metric.copies, labelCopy{to, from, strings.Count(replacement, "$"), len(replacement)})
	return term{promQL: call + ")"}
}
