// Package needletest makes up awkward texts, and searches that are likely to find some of them.
package needletest

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// fragments run into each other. Among them are letters whose cases differ in length or in being ASCII,
// a script without spaces, and escapes that hide or move the end of a word.
var fragments = []string{
	"ab", "AB", "ask", "Is", "a17", "_", "7", "k", "i", "n", "order",
	" ", " ", " ", "-", "=", ".", `"`, "\n", "<",
	"é", "É", "größe", "GRÖßE", "ΟΔΟΣ", "οδος", "注文", "失敗した", "😀", "\u0301",
	"İ", "ı", `\`, `\n`, `\"`, `\u0041`, `\u00e9`, `\ud83d\ude00`, `\x41`,
}

// rareFragments keep a row group out of an index, so most texts go without.
var rareFragments = []string{"ſ", "\u212a"}

// Maker makes them up.
type Maker struct {
	*rand.Rand
	// WithRare also uses the rare fragments.
	WithRare bool
}

// Text returns one of up to so many fragments.
func (m Maker) Text(most int) string {
	var text strings.Builder
	for range m.IntN(most + 1) {
		if m.WithRare && m.IntN(10) == 0 {
			text.WriteString(OneOf(m.Rand, rareFragments...))
		} else {
			text.WriteString(OneOf(m.Rand, fragments...))
		}
	}
	return text.String()
}

// PartOf returns some of a text's characters, often in another letter case.
func (m Maker) PartOf(text string) string {
	characters := []rune(text)
	start := m.IntN(len(characters) + 1)
	part := string(characters[start : start+m.IntN(len(characters)-start+1)])
	return OneOf(m.Rand, text, part, part, strings.ToUpper(part), strings.ToLower(part))
}

// Pattern returns a regular expression that is made of parts of a text.
func (m Maker) Pattern(text string) string {
	literal := func() string { return regexp.QuoteMeta(m.PartOf(text)) }
	edge := func() string {
		return OneOf(m.Rand, "", `\b`, `\b`, `\B`, "^", "$", `\W`, `\s+`, `\s*`, `\d`, ".", `(?:^|[^\pL\p{Nd}_])`)
	}
	middle := OneOf(m.Rand, literal(), literal(), literal()+".*"+literal(), "("+literal()+"|"+literal()+")",
		"(?:"+literal()+")"+OneOf(m.Rand, "+", "?", "*", "{2}"))
	return OneOf(m.Rand, "", "(?i)") + edge() + middle + edge()
}

// OneOf picks one.
func OneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
