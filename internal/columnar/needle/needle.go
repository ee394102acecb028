// Package needle says what a text must contain to be of interest, and finds that quickly.
//
// A search knows its needles from its flags or its pattern. An index rules out the row groups that lack them, and a
// Finder the rows. Only the few texts that are left need the search's own, slower test.
package needle

// Needle is a part of a text.
type Needle struct {
	Text string
	// AnyCase compares the texts as Fold gives them.
	AnyCase bool
	// StartsWord says that no ASCII letter, digit or "_" comes just before it, and EndsWord that none comes after.
	StartsWord, EndsWord bool
	// InJSON says that it may stand only in what Unescape makes of a text.
	InJSON bool
}

// Whole is the needle of a text that is equal to a value, or has it between quotes.
func Whole(value string) Needle { return Needle{Text: value, StartsWord: true, EndsWord: true} }

// Wholes returns that of each value.
func Wholes(values []string) (needles []Needle) {
	for _, value := range values {
		needles = append(needles, Whole(value))
	}
	return needles
}

// InJSON returns the needles of a JSON text that has a value with one of some needles.
func InJSON(needles ...Needle) (quoted []Needle) {
	for _, n := range needles {
		n.InJSON = true
		quoted = append(quoted, n)
	}
	return quoted
}

// IsWordByte reports an ASCII letter, digit or "_". They are what \b goes by in a regular expression.
func IsWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_'
}
