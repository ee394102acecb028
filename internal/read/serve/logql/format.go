package logql

import (
	"regexp"
	"slices"
	"strings"
)

const templateError = "TemplateFormatErr"

// lineFormat leaves the line as it is if the template fails.
func (p *parser) lineFormat(l *Logs) stage {
	t := p.template("line_format")
	s := stage{Needs: t.Needs, run: func(e *Entry) bool {
		if line, err := t.expand(e); err != nil {
			e.fail(templateError, err.Error())
		} else {
			e.Line = line
		}
		return true
	}}
	s.Line, l.changesLine = true, true
	return s
}

// assignment gives a label the result of a template, or else the value of another label, which is then removed.
type assignment struct {
	name, from string
	template   *lineTemplate
}

func (p *parser) labelFormat(l *Logs) stage {
	var all []assignment
	s := stage{mayRemove: true}
	for more := true; more; more = p.take(",") {
		a := assignment{name: p.name()}
		if slices.ContainsFunc(all, func(other assignment) bool { return other.name == a.name }) {
			p.fail("label_format sets %.50s twice; use a second label_format", a.name)
		}
		if p.expect("="); p.atString() {
			a.template = p.template("label_format")
			s.Add(a.template.Needs)
		} else {
			a.from = p.name()
			s.Labels = append(s.Labels, a.from)
		}
		all, l.computed = append(all, a), append(l.computed, a.name)
	}
	s.run = func(e *Entry) bool {
		assign(e, all)
		return true
	}
	return s
}

// assign shows each assignment the labels as they were before the first.
func assign(e *Entry, all []assignment) {
	var made Labels
	var removed []string
	for _, a := range all {
		if a.template == nil {
			if value := e.Labels.Get(a.from); value != "" {
				made, removed = append(made, Label{a.name, value, Parsed}), append(removed, a.name, a.from)
			}
		} else if value, err := a.template.expand(e); err != nil {
			e.fail(templateError, err.Error())
		} else {
			made, removed = append(made, Label{a.name, value, Parsed}), append(removed, a.name)
		}
	}
	e.remove(func(l Label) bool { return slices.Contains(removed, l.Name) })
	for _, l := range made {
		e.Add(Parsed, l.Name, l.Value)
	}
}

// controlSequence is one by which a program tells a terminal a colour, a place, a title or a link.
var controlSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|\([A-Z0-9])`)

func (p *parser) decolorize(l *Logs) stage {
	l.changesLine = true
	return stage{Needs: Needs{Line: true}, run: func(e *Entry) bool {
		if strings.Contains(e.Line, "\x1b") {
			e.Line = controlSequence.ReplaceAllLiteralString(e.Line, "")
		}
		return true
	}}
}
