package logql

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/regexps"
)

// pattern is a regular expression that a template has used.
type pattern struct {
	*regexp.Regexp
	// steps is the most that it takes for a byte of text.
	steps int
}

// A template can make a pattern anew for each line, so these bound the time to compile one, and the memory for all.
const longestPattern, mostSteps, mostPatterns = 1024, 4000, 32

func (f *formatter) compile(text string) (*pattern, error) {
	if f.patterns[text] == nil {
		compiled, err := compilePattern(text)
		if err != nil {
			return nil, err
		}
		if len(f.patterns) == mostPatterns {
			clear(f.patterns)
		}
		f.patterns[text] = compiled
	}
	const perStep = 16
	f.pay(perStep * f.patterns[text].steps) // even if it was known, so that no answer depends on the lines before
	return f.patterns[text], nil
}

func compilePattern(text string) (*pattern, error) {
	tooLarge := fmt.Errorf("the pattern %.50q is too large for a template", text)
	if len(text) > longestPattern {
		return nil, tooLarge
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	steps := regexps.StepsOf(parsed)
	if steps > mostSteps {
		return nil, tooLarge
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, steps}, err
}

// matches pays as if the search for each had to read the whole text, as it does for some patterns.
func (f *formatter) matches(expression, text string) (*pattern, [][]int, error) {
	p, err := f.compile(expression)
	if err != nil {
		return nil, nil, err
	}
	each := 1 + p.steps*len(text)/workPerByte
	f.pay(each)
	found := p.FindAllStringSubmatchIndex(text, f.bytes/each+1)
	f.pay(each * len(found))
	return p, found, nil
}

func (f *formatter) count(expression, text string) (int, error) {
	_, found, err := f.matches(expression, text)
	return len(found), err
}

// replacing returns a function that replaces each match. If that expands, $1 stands for the first group.
func (f *formatter) replacing(expands bool) func(expression, text, with string) (string, error) {
	return func(expression, text, with string) (string, error) {
		p, found, err := f.matches(expression, text)
		f.afford(len(found), len(with))
		var result []byte
		copied := 0
		for _, match := range found {
			result, copied = append(result, text[copied:match[0]]...), match[1]
			if !expands {
				result = append(result, with...)
				continue
			}
			f.afford(1, len(result)+strings.Count(with, "$")*(match[1]-match[0]))
			f.pay(len(with))
			result = p.ExpandString(result, with, text, match)
		}
		return string(result) + text[copied:], err
	}
}
