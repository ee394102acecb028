package needle

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold returns a character in the one letter case in which texts are compared.
// It goes by way of the capital, since σ and ς share one.
func Fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// AppendFolded appends a text with each of its characters folded.
func AppendFolded(b []byte, s string) []byte {
	for _, r := range s {
		switch {
		case 'A' <= r && r <= 'Z':
			b = append(b, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			b = append(b, byte(r))
		default:
			b = utf8.AppendRune(b, Fold(r))
		}
	}
	return b
}

// These are the only characters beyond ASCII that Fold turns into ASCII.
const (
	DottedI  = '\u0130'
	DotlessI = '\u0131'
	LongS    = '\u017f'
	Kelvin   = '\u212a'
)

// Unescape undoes JSON's escapes wherever they stand, since a log may have JSON in the middle of its text.
func Unescape(text string) string {
	var plain strings.Builder
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 && plain.Len() == 0 {
			return text
		}
		if at < 0 {
			plain.WriteString(text)
			return plain.String()
		}
		meant, length := firstEscape(text[at:])
		plain.WriteString(text[:at])
		plain.WriteString(meant)
		text = text[at+length:]
	}
}

// firstEscape takes a text that begins with a backslash. One that begins no escape stands for itself.
func firstEscape(text string) (meant string, length int) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if len(text) > 1 {
		if at := strings.IndexByte(letters, text[1]); at >= 0 {
			return meanings[at : at+1], 2
		}
	}
	// A run is read at once, since a character beyond the basic plane takes two.
	for beginsWithCode(text[length:]) {
		length += codeLength
	}
	if length == 0 {
		return `\`, 1
	}
	_ = json.Unmarshal([]byte(`"`+text[:length]+`"`), &meant) // They are all valid.
	return meant, length
}

const codeLength = len(`\u0000`)

func beginsWithCode(text string) bool {
	return len(text) >= codeLength && strings.HasPrefix(text, `\u`) &&
		strings.Trim(text[2:codeLength], "0123456789abcdefABCDEF") == ""
}
