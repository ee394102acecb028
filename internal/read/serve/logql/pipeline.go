package logql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// pipeline reads line filters and stages for as long as there are any.
func (p *parser) pipeline(l *Logs) {
	for {
		switch operator := p.peek(); {
		case p.take("|=", "!=", "|~", "!~"):
			l.lineFilters = append(l.lineFilters, p.lineFilter(operator))
		case p.take("|>", "!>"):
			p.refuse("the pattern filter %s", operator)
		case p.take("|"):
			l.stages = append(l.stages, p.stage())
		default:
			return
		}
	}
}

// lineFilter reads texts or patterns that are joined by "or". A negated filter passes a line that has none of them.
func (p *parser) lineFilter(operator string) func(string) bool {
	var tests []func(string) bool
	for more := true; more; more = p.take("or") {
		text := p.text()
		if operator[1] == '=' {
			tests = append(tests, func(line string) bool { return strings.Contains(line, text) })
			continue
		}
		pattern, err := regexp.Compile("(?s)" + text) // A dot matches a line break too.
		if err != nil {
			p.fail("the pattern of a line filter is wrong: %.200v", err)
		}
		tests = append(tests, pattern.MatchString)
	}
	return func(line string) bool {
		hasOne := slices.ContainsFunc(tests, func(isIn func(string) bool) bool { return isIn(line) })
		return hasOne == (operator[0] == '|')
	}
}

func (p *parser) stage() stage {
	word := p.peek()
	switch {
	case p.take("json", "logfmt"):
		if isName(p.peek()) || strings.HasPrefix(p.peek(), "--") {
			p.refuse("%s with parameters or flags", word)
		}
		if word == "json" {
			return parseJSON
		}
		return parseLogfmt
	case p.take("drop"):
		return p.drop()
	case slices.Contains(otherStages, word):
		p.refuse("the stage %s", word)
	}
	return p.labelFilter(0)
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
