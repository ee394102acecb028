package index

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// Term is a hash of something that a row group may hold: a word, or a key or an entry of a map.
// How it is made is part of the stored format.
type Term uint32

// The hash is FNV-1a, taken a byte or a character at a time.
const hashStart, hashPrime = 14695981039346656037, 1099511628211

func step(hash uint64, next rune) uint64 { return (hash ^ uint64(next)) * hashPrime }

// termOf mixes the hash first, since FNV's top bits hardly depend on the last byte.
// It leaves the last bit zero, for a Group to note the term's list in.
func termOf(hash uint64) Term { return Term(mix(hash)>>32) &^ 1 }

func mix(n uint64) uint64 { return (n ^ n>>32) * 0x9e3779b97f4a7c15 }

// inWord has, for each byte of a word, its lower case. For any other byte it has zero.
var inWord = func() (lower [256]byte) {
	for b := range byte(utf8.RuneSelf) {
		if needle.IsWordByte(b) {
			lower[b] = byte(needle.Fold(rune(b)))
		}
	}
	return lower
}()

// appendTerms adds a term for each run of ASCII letters, digits and "_", and for each three other characters in a row.
// So it need not know which of those are letters, and a text without spaces between its words can be searched too.
func appendTerms(terms []Term, text string) (_ []Term, isASCII bool) {
	isASCII = true
	for i := 0; i < len(text); {
		switch b := text[i]; {
		case inWord[b] != 0:
			hash := uint64(hashStart)
			for ; i < len(text) && inWord[text[i]] != 0; i++ {
				hash = step(hash, rune(inWord[text[i]]))
			}
			terms = append(terms, termOf(hash))
		case b < utf8.RuneSelf:
			i++
		default:
			isASCII = false
			terms, i = appendTriples(terms, text, i)
		}
	}
	return terms, isASCII
}

// appendTriples reads from some place up to the next ASCII character, or past the next invalid byte.
func appendTriples(terms []Term, text string, i int) (_ []Term, end int) {
	var first, second rune
	for i < len(text) && text[i] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(text[i:])
		i += size
		if r == utf8.RuneError {
			break
		}
		third := needle.Fold(r)
		if first != 0 {
			terms = append(terms, termOf(step(step(step(hashStart, first), second), third)))
		}
		first, second = second, third
	}
	return terms, i
}

// keyHash takes only a key's ASCII letters, in lower case, so that a query may spell request.id as request_id.
func keyHash(key string) uint64 {
	hash := uint64(hashStart)
	for i := range len(key) {
		if lower := inWord[key[i]]; lower >= 'a' {
			hash = step(hash, rune(lower))
		}
	}
	return hash
}

// valueHash takes all of a value's bytes, as they are.
func valueHash(value string) uint64 {
	hash := uint64(hashStart)
	for i := range len(value) {
		hash = step(hash, rune(value[i]))
	}
	return hash
}

func entryTerm(keyHash, valueHash uint64) Term { return termOf(keyHash*hashPrime + valueHash) }

// OfKey returns the term of a map's key. Keys that have the same letters give the same term.
func OfKey(key string) Term { return entryTerm(keyHash(key), 0) }

// OfEntry returns the term of a map's entry, whose key counts as for OfKey.
func OfEntry(key, value string) Term { return entryTerm(keyHash(key), valueHash(value)) }

// mostTerms is how many of a needle's terms are worth looking up.
const mostTerms = 4

// OfNeedle returns terms that every text with the needle has, with the likeliest to be rare first. There may be none.
func OfNeedle(n needle.Needle) (terms []Term) {
	text := n.Text
	if n.AnyCase {
		text = string(needle.AppendFolded(nil, text))
	}
	isInWord := func(r rune) bool { return r < utf8.RuneSelf && inWord[r] != 0 }
	if !n.StartsWord { // Its first word may be the end of a longer one.
		text = strings.TrimLeftFunc(text, isInWord)
	}
	if !n.EndsWord {
		text = strings.TrimRightFunc(text, isInWord)
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r < utf8.RuneSelf && !isInWord(r) })
	slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(rarity(b), rarity(a)) })
	for _, part := range parts {
		terms, _ = appendTerms(terms, part)
	}
	return terms[:min(len(terms), mostTerms)]
}

// rarity guesses that a long word is rarer than a short one, and an id than a word of some language.
func rarity(word string) int {
	if strings.ContainsAny(word, "0123456789") {
		return 3 * len(word)
	}
	return len(word)
}
