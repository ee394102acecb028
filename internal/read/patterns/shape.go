package patterns

import (
	"strings"
	"unicode/utf8"
)

// A line's shape is the line with a mark in place of each word that is surely variable, such as a number.
// Most lines have the shape of an earlier one, and so cost one pass and one look-up.

// mark is a wildcard in a shape. It stands in no UTF-8 text, and a word that is not UTF-8 counts as variable.
const mark = 0xff

const (
	// A shape ends in a mark for the rest of the line after so many words or bytes, or at a line break.
	mostWords, longestShape = 80, 1024
	// A longer word is taken to be variable.
	longestWord = 100
)

// The classes of bytes.
const (
	separator = 1 << iota
	lineBreak
	digit
	beyondASCII
	notHex
)

var classes = func() (of [256]uint8) {
	for b := range of {
		switch r := rune(b); {
		case r == '\n' || r == '\r':
			of[b] = separator | lineBreak
		case strings.ContainsRune(" \t=,:;\"'()[]{}<>|", r):
			of[b] = separator
		case '0' <= r && r <= '9':
			of[b] = digit
		case r >= utf8.RuneSelf:
			of[b] = beyondASCII | notHex
		case !strings.ContainsRune("abcdefABCDEF-", r):
			of[b] = notHex
		}
	}
	return of
}()

func appendShape(shape []byte, line string) []byte {
	for words := 0; line != ""; {
		if classes[line[0]]&lineBreak != 0 || words == mostWords || len(shape) >= longestShape {
			return appendMark(shape)
		}
		if classes[line[0]]&separator != 0 {
			shape, line = append(shape, line[0]), line[1:]
			continue
		}
		end, has := 0, uint8(0)
		for ; end < len(line) && classes[line[end]]&separator == 0; end++ {
			has |= classes[line[end]]
		}
		if isVariable(line[:end], has) {
			shape = appendMark(shape)
		} else {
			shape = append(shape, line[:end]...)
		}
		line, words = line[end:], words+1
	}
	return shape
}

// isVariable takes the classes of the word's bytes.
func isVariable(word string, has uint8) bool {
	const shortestID = 8
	return has&digit != 0 || has&notHex == 0 && len(word) >= shortestID || len(word) > longestWord ||
		has&beyondASCII != 0 && !utf8.ValidString(word) || isOfDate(word)
}

func isOfDate(word string) bool {
	switch word {
	case "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun",
		"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec":
		return true
	}
	return false
}

// appendMark makes one variable of a time or a list of numbers, and takes the spaces that pad a number for part of it.
func appendMark(shape []byte) []byte {
	end := len(shape)
	for end > 0 && (shape[end-1] == ' ' || shape[end-1] == ':' || shape[end-1] == ',') {
		end--
	}
	if end > 0 && shape[end-1] == mark {
		return shape[:end]
	}
	for end = len(shape); end > 1 && shape[end-1] == ' ' && shape[end-2] == ' '; {
		end--
	}
	return append(shape[:end], mark)
}

// slot is a place in a frame for a word. Like a mark, it is not UTF-8.
const slot = 0xfe

// split divides a shape into its frame, which lines of one pattern must share, and the words in which they may differ.
// The frame has the separators, the keys of logfmt and JSON, and the names of levels. A variable word is empty.
func split(shape string) (frame string, words []string, keys int) {
	var b []byte
	for shape != "" {
		end := 0
		for end < len(shape) && classes[shape[end]]&separator == 0 && shape[end] != mark {
			end++
		}
		word, rest := shape[:end], shape[end:]
		switch {
		case shape[0] == mark:
			b, words, rest = append(b, slot), append(words, ""), shape[1:]
		case word == "":
			b, rest = append(b, shape[0]), shape[1:]
		case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, `":`) || isLevel(word):
			b, keys = append(b, word...), keys+1
		default:
			b, words = append(b, slot), append(words, word)
		}
		shape = rest
	}
	return string(b), words, keys
}

func isLevel(word string) bool {
	switch strings.ToLower(word) {
	case "trace", "debug", "info", "notice", "warn", "warning", "error", "fatal", "critical", "panic":
		return true
	}
	return false
}

// join is the reverse of split, but gives a pattern.
func join(frame string, words []string) string {
	var pattern strings.Builder
	for _, b := range []byte(frame) {
		switch {
		case b != slot:
			pattern.WriteByte(b)
			continue
		case words[0] == "":
			pattern.WriteString(Wildcard)
		default:
			pattern.WriteString(words[0])
		}
		words = words[1:]
	}
	return pattern.String()
}
