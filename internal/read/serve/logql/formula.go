package logql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// Formula is a query that computes with counts of logs, as an alert's does. Only the counts are particular to logs.
// The operators and aggregations around them are those of PromQL, so Prometheus's engine can evaluate them.
type Formula struct {
	// PromQL is the query with a metric's name in place of each count.
	PromQL string
	// Counts has for each of those names a query that Parse takes.
	Counts map[string]string
}

// ParseFormula checks the counts in a query, but not what stands around them.
func ParseFormula(text string) (Formula, error) {
	isComment := func(place []int) bool { return text[place[0]] == '#' }
	places := slices.DeleteFunc(anyToken.FindAllStringIndex(text, -1), isComment) // one for each token
	p, f := parser{tokensOf(text)}, Formula{Counts: map[string]string{}}
	copied := 0
	for p.peek() != "" {
		first, name := len(places)-len(p.left), fmt.Sprintf("logs:%d", len(f.Counts))
		isAbsence := p.peek() == absence
		count := p.operand()
		if count == nil || p.err != nil {
			continue
		}
		start, end := places[first][0], places[len(places)-len(p.left)-1][1]
		query, standIn := text[start:end], name
		if isAbsence {
			query = "sum(count_over_time" + strings.TrimPrefix(query, absence) + ")"
			standIn = absenceOf(name, count.Selector)
		}
		f.Counts[name] = query
		f.PromQL += text[copied:start] + standIn
		copied = end
	}
	f.PromQL += text[copied:]
	return f, p.err
}

const absence = "absent_over_time"

// operand reads a count if one follows. Otherwise it moves past one token, and returns nil.
func (p *parser) operand() *Count {
	word := p.peek()
	isCall := len(p.left) > 1 && p.left[1] == "("
	switch {
	case word == "{":
		p.fail("a selector gives lines, not numbers; put it inside count_over_time, rate or %s", absence)
	case word == "sum":
		// A sum that goes with its count needs no series for each set of labels. Any other is left to PromQL.
		attempt := *p
		if count := attempt.sum(); attempt.err == nil {
			*p = attempt
			return count
		}
	case isCall && word == absence:
		p.left[0] = "count_over_time"
		return p.count()
	case isCall && (strings.HasSuffix(word, "_over_time") || slices.Contains(rates, word)):
		return p.count()
	}
	p.next()
	return nil
}

var rates = []string{"rate", "bytes_rate", "rate_counter"}

// absenceOf passes the selector on, since absent takes its result's labels from it.
func absenceOf(name string, selector []*labels.Matcher) string {
	var matchers []string
	for _, m := range selector {
		matchers = append(matchers, m.String())
	}
	return fmt.Sprintf("absent(%s{%s})", name, strings.Join(matchers, ","))
}
