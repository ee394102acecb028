package logql

import (
	"regexp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
)

// pipeline reads line filters and stages for as long as there are any, or up to an unwrap.
func (p *parser) pipeline(l *Logs) {
	for !p.atUnwrap() {
		switch operator := p.peek(); {
		case p.take("|=", "!=", "|~", "!~", "|>", "!>"):
			l.addLineFilter(p.lineFilter(operator))
		case p.take("|"):
			l.stages = append(l.stages, p.stage(l))
		default:
			return
		}
	}
}

// addLineFilter lets a filter go before the stages, where it can use the index, unless they change the line.
func (l *Logs) addLineFilter(f LineFilter) {
	if !l.changesLine {
		l.LineFilters = append(l.LineFilters, f)
		return
	}
	passes := func(e *Entry) bool { return f.Finds(e.Line) != f.IsNegated }
	l.stages = append(l.stages, stage{run: passes, Needs: Needs{Line: true}})
}

// lineFilter reads texts or patterns that are joined by "or". A negated filter passes a line that has none of them.
func (p *parser) lineFilter(operator string) LineFilter {
	var searches []needle.Search
	for more := true; more; more = p.take("or") {
		switch kind := operator[1]; {
		case p.atAddresses(0) && kind == '=':
			searches = append(searches, p.addresses())
		case p.atAddresses(0):
			p.refuse("ip() after %s", operator)
		case kind == '=':
			searches = append(searches, needle.Exactly(p.text()))
		case kind == '>':
			searches = append(searches, patterns.Filter(p.text()))
		default:
			searches = append(searches, needle.Pattern(p.regexp("a line filter", "(?s)")))
		}
	}
	return LineFilter{needle.AnyOf(searches...), operator[0] == '!'}
}

// regexp reads one, which begins with some flags. With (?s), a dot matches a line break too.
func (p *parser) regexp(of, flags string) *regexp.Regexp {
	pattern, err := regexp.Compile(flags + p.affordable(p.text()))
	if err != nil {
		p.fail("the pattern of %s is wrong: %.200v", of, err)
		return regexp.MustCompile("")
	}
	return pattern
}

var stageReaders = map[string]func(*parser, *Logs) stage{
	"json": (*parser).json, "logfmt": (*parser).logfmt, "unpack": (*parser).unpack,
	"pattern": (*parser).patternStage, "regexp": (*parser).regexpStage,
	"line_format": (*parser).lineFormat, "label_format": (*parser).labelFormat, "decolorize": (*parser).decolorize,
	"drop": (*parser).drop, "keep": (*parser).keep,
}

func isComparison(token string) bool {
	_, isMatch := matchTypes[token]
	return isMatch || orders[token] != nil
}

// atStage tells a stage from a filter on a label of the same name. After one that needs no argument, != is a line's.
func (p *parser) atStage() bool {
	standsAlone := slices.Contains([]string{"json", "logfmt", "unpack", "decolorize"}, p.keyword())
	return stageReaders[p.keyword()] != nil && (!isComparison(p.ahead(1)) || standsAlone && p.ahead(1)[0] == '!')
}

func (p *parser) stage(l *Logs) stage {
	word := p.keyword()
	if p.atStage() {
		p.next()
		return stageReaders[word](p, l)
	}
	if isName(word) && !isComparison(p.ahead(1)) && p.ahead(1) != "." && p.ahead(1) != "-" {
		p.refuse("the stage %.50s", p.peek())
	}
	return p.labelFilterStage(l)
}

// parser returns a stage that makes labels of the line, and notes where their values come from.
func (l *Logs) parser(from Parsers, parse func(*Entry)) stage {
	was := l.parsers
	l.parsers = Parsers{was.JSON || from.JSON, was.Logfmt || from.Logfmt, was.Verbatim || from.Verbatim}
	l.computesAny = l.computesAny || l.changesLine
	return stage{onlyAdds: true, Needs: Needs{Line: true}, run: func(e *Entry) bool {
		parse(e)
		return true
	}}
}

// parameter is a label that a parser is to make, and where it finds the value.
type parameter struct{ name, source string }

// parameters reads names, each of which may have a source other than itself.
func (p *parser) parameters() (all []parameter) {
	for more := isName(p.peek()); more; more = p.take(",") {
		one := parameter{name: p.name()}
		if one.source = one.name; p.take("=") {
			one.source = p.text()
		}
		all = append(all, one)
	}
	return all
}

// chosen reads names, each of which may have a condition on its value. It also returns those that have none.
func (p *parser) chosen() (isChosen func(Label) bool, always []string) {
	var matchers []*labels.Matcher
	for more := true; more; more = p.take(",") {
		name := p.name()
		if _, hasCondition := matchTypes[p.peek()]; hasCondition {
			matchers = append(matchers, p.matcher(name))
		} else {
			always = append(always, name)
		}
	}
	return func(l Label) bool {
		isMet := func(m *labels.Matcher) bool { return m.Name == l.Name && m.Matches(l.Value) }
		return slices.Contains(always, l.Name) || slices.ContainsFunc(matchers, isMet)
	}, always
}

func (p *parser) drop(*Logs) stage {
	isDropped, always := p.chosen()
	return stage{mayRemove: true, drops: always, run: func(e *Entry) bool {
		e.remove(isDropped)
		return true
	}}
}

// keep leaves an error too, so that it hides none.
func (p *parser) keep(*Logs) stage {
	isKept, _ := p.chosen()
	return stage{mayRemove: true, run: func(e *Entry) bool {
		e.remove(func(l Label) bool { return !isKept(l) && !isErrorLabel(l.Name) })
		return true
	}}
}
