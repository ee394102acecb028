package logql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// pipeline reads line filters and stages for as long as there are any.
func (p *parser) pipeline(l *Logs) {
	for {
		switch operator := p.peek(); {
		case p.take("|=", "!=", "|~", "!~"):
			l.LineFilters = append(l.LineFilters, p.lineFilter(operator))
		case p.take("|>", "!>"):
			p.refuse("the pattern filter %s", operator)
		case p.take("|"):
			l.stages = append(l.stages, p.stage(l))
		default:
			return
		}
	}
}

// lineFilter reads texts or patterns that are joined by "or". A negated filter passes a line that has none of them.
func (p *parser) lineFilter(operator string) LineFilter {
	var searches []needle.Search
	for more := true; more; more = p.take("or") {
		text := p.text()
		if operator[1] == '=' {
			searches = append(searches, needle.Exactly(text))
			continue
		}
		pattern, err := regexp.Compile("(?s)" + text) // A dot matches a line break too.
		if err != nil {
			p.fail("the pattern of a line filter is wrong: %.200v", err)
		}
		searches = append(searches, needle.Pattern(pattern))
	}
	return LineFilter{needle.AnyOf(searches...), operator[0] == '!'}
}

// stage also notes what the stage reads and demands.
func (p *parser) stage(l *Logs) stage {
	word := p.peek()
	switch {
	case p.take("json", "logfmt"):
		if isName(p.peek()) || strings.HasPrefix(p.peek(), "--") {
			p.refuse("%s with parameters or flags", word)
		}
		if word == "json" {
			l.parsers.JSON = true
			return parseJSON
		}
		l.parsers.Logfmt = true
		return parseLogfmt
	case p.take("drop"):
		return p.drop()
	case slices.Contains(otherStages, word):
		p.refuse("the stage %s", word)
	}
	filter := p.labelFilter(0)
	l.read = append(l.read, filter.reads...)
	for _, oneOf := range filter.demands {
		l.Demands = append(l.Demands, Demand{oneOf, l.parsers})
	}
	return filter.holds
}

var otherStages = strings.Fields("keep label_format line_format pattern regexp unpack unwrap decolorize distinct")

// drop reads names, each of which may have a condition on its value.
func (p *parser) drop() stage {
	var dropped []*labels.Matcher
	for more := true; more; more = p.take(",") {
		name := p.name()
		if _, hasCondition := matchTypes[p.peek()]; hasCondition {
			dropped = append(dropped, p.matcher(name))
		} else {
			dropped = append(dropped, labels.MustNewMatcher(labels.MatchNotEqual, name, ""))
		}
	}
	isDropped := func(l Label) bool {
		return slices.ContainsFunc(dropped, func(m *labels.Matcher) bool {
			return m.Name == l.Name && m.Matches(l.Value)
		})
	}
	return func(e *Entry) bool {
		e.Labels, e.byName = slices.DeleteFunc(e.Labels, isDropped), nil
		return true
	}
}
