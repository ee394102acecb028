package needle

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// mostAlternatives bounds the passes over a text, and the look-ups in an index.
const mostAlternatives = 16

// OfPattern returns some needles, of which a text has at least one if a regular expression matches it anywhere.
// It returns none if it knows of none, or if the pattern is wrong.
func OfPattern(pattern string) []Needle {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	return alternatives(parsed, edges{})
}

// edges tells whether a part of a pattern has the end of a word on each side.
type edges struct{ before, after bool }

func alternatives(re *syntax.Regexp, around edges) (needles []Needle) {
	switch re.Op {
	case syntax.OpLiteral:
		return ofLiteral(re, around)
	case syntax.OpCapture:
		return alternatives(re.Sub[0], around)
	case syntax.OpPlus:
		return alternatives(re.Sub[0], edges{})
	case syntax.OpConcat:
		return bestOfSequence(re.Sub, around)
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			ofBranch := alternatives(branch, around)
			if needles = append(needles, ofBranch...); len(ofBranch) == 0 || len(needles) > mostAlternatives {
				return nil
			}
		}
	}
	return needles
}

func ofLiteral(re *syntax.Regexp, around edges) []Needle {
	text := string(re.Rune)
	if strings.ContainsRune(text, utf8.RuneError) { // It matches any byte that is no UTF-8.
		return nil
	}
	anyCase := re.Flags&syntax.FoldCase != 0
	if anyCase && strings.ContainsAny(text, string(DottedI)+string(DotlessI)) {
		around = edges{} // Fold takes these into a word, and \b does not.
	}
	// Beside a character that is no part of a word, \b asks for one that is.
	return []Needle{{
		Text: text, AnyCase: anyCase,
		StartsWord: around.before && IsWordByte(text[0]), EndsWord: around.after && IsWordByte(text[len(text)-1]),
	}}
}

// bestOfSequence picks among the parts, since a match has each of them.
func bestOfSequence(parts []*syntax.Regexp, around edges) (best []Needle) {
	for i, part := range parts {
		beside := around
		if i > 0 {
			beside.before = endsWord(parts[i-1])
		}
		if i < len(parts)-1 {
			beside.after = endsWord(parts[i+1])
		}
		if needles := alternatives(part, beside); worth(needles) > worth(best) {
			best = needles
		}
	}
	return best
}

// worth is higher for needles that fewer texts are likely to have.
func worth(needles []Needle) int {
	if len(needles) == 0 {
		return 0
	}
	return len(slices.MinFunc(needles, func(a, b Needle) int { return len(a.Text) - len(b.Text) }).Text)
}

// endsWord reports whether a word that stands beside a part of a pattern cannot run on into it.
func endsWord(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpWordBoundary, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText:
		return true
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= min(re.Rune[i+1], utf8.RuneSelf); r++ {
				if IsWordByte(byte(r)) {
					return false
				}
			}
		}
		return true
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return !endsWord(part) })
	}
	return false
}
