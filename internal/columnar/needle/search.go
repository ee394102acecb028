package needle

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Search is a test of a text. It is safe for concurrent use.
type Search struct {
	Finds func(text string) bool
	// Each text that passes has one of the Needles, if there are any.
	Needles []Needle
}

// Exactly finds a part as it is written.
func Exactly(part string) Search {
	return Search{func(text string) bool { return strings.Contains(text, part) }, []Needle{{Text: part}}}
}

// InAnyCase finds a part in any letter case.
func InAnyCase(part string) Search {
	wanted := AppendFolded(nil, part)
	finds := func(text string) bool {
		var room [usualText]byte
		return bytes.Contains(AppendFolded(room[:0], text), wanted)
	}
	return Search{finds, []Needle{{Text: part, AnyCase: true}}}
}

// usualText is the length up to which a text is folded without an allocation.
const usualText = 512

// Word finds a text that stands whole, in any letter case. A word is a run of Unicode letters, digits and "_".
// The text may have several. Where it begins or ends with another character, anything may stand beside it.
func Word(word string) Search {
	wanted := AppendFolded(nil, word)
	n := Needle{Text: word, AnyCase: true, StartsWord: beginsInWord(wanted), EndsWord: endsInWord(wanted)}
	finds := func(text string) bool {
		var room [usualText]byte
		all := AppendFolded(room[:0], text)
		for start := 0; ; start++ {
			skipped := bytes.Index(all[start:], wanted)
			if skipped < 0 {
				return false
			}
			start += skipped
			runsOn := n.StartsWord && endsInWord(all[:start]) || n.EndsWord && beginsInWord(all[start+len(wanted):])
			if !runsOn {
				return true
			}
		}
	}
	return Search{finds, []Needle{n}}
}

func beginsInWord(text []byte) bool {
	first, _ := utf8.DecodeRune(text)
	return isWordRune(first)
}

func endsInWord(text []byte) bool {
	last, _ := utf8.DecodeLastRune(text)
	return isWordRune(last)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Pattern finds a match of a regular expression.
func Pattern(pattern *regexp.Regexp) Search {
	return Search{pattern.MatchString, OfPattern(pattern.String())}
}

// AnyOf finds what one of some searches does.
func AnyOf(searches ...Search) (union Search) {
	union.Finds = func(text string) bool {
		return slices.ContainsFunc(searches, func(s Search) bool { return s.Finds(text) })
	}
	for _, s := range searches {
		if union.Needles = append(union.Needles, s.Needles...); len(s.Needles) == 0 {
			return Search{Finds: union.Finds}
		}
	}
	return union
}
