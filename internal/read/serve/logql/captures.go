package logql

import (
	"regexp"
	"slices"
	"strings"
)

var anyCapture = regexp.MustCompile(`<([A-Za-z_]\w*)>`)

// patternStage reads a pattern such as "<method> <_> <status>". Each capture ends where the text after it first stands.
// One whose text never comes takes the rest of the line.
func (p *parser) patternStage(l *Logs) stage {
	pattern := p.text()
	var names []string
	for _, capture := range anyCapture.FindAllStringSubmatch(pattern, -1) {
		names = append(names, capture[1])
	}
	p.checkCaptures("pattern", "<name>", names, "_")
	texts := anyCapture.Split(pattern, -1)
	if len(texts) > 2 && slices.Contains(texts[1:len(texts)-1], "") {
		p.fail("the captures of a pattern need some text between them")
	}
	s := l.parser(Parsers{Verbatim: true}, func(e *Entry) {
		rest, isFound := strings.CutPrefix(e.Line, texts[0])
		for i := 0; i < len(names) && isFound; i++ {
			value := rest
			if end := texts[i+1]; end != "" {
				value, rest, isFound = strings.Cut(rest, end)
			}
			if names[i] != "_" {
				e.addParsed(names[i], value)
			}
		}
	})
	s.neverFails = true
	return s
}

func (p *parser) regexpStage(l *Logs) stage {
	pattern := p.regexp("regexp", "")
	p.checkCaptures("regexp", "(?P<name>…)", pattern.SubexpNames(), "")
	s := l.parser(Parsers{Verbatim: true}, func(e *Entry) {
		for i, value := range pattern.FindStringSubmatch(e.Line) {
			e.addParsed(LabelName(pattern.SubexpNames()[i]), value)
		}
	})
	s.neverFails = true
	return s
}

func (p *parser) checkCaptures(stage, form string, names []string, unnamed string) {
	names = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == unnamed })
	if len(names) == 0 {
		p.fail("%s needs a capture with a name, as in %s", stage, form)
	}
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			p.fail("%s has the capture %.50s twice", stage, names[i])
		}
	}
}
