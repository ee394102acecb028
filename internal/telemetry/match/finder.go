package match

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// finder looks for a Text in single values, in each of the spellings that they may be stored in.
// It is safe for concurrent use.
type finder struct {
	wanted [][]byte // folded
	// spelled finds the values that have the text as it stands, or that have an escape. It may be nil.
	spelled *needle.Finder
}

func newFinder(text Text) *finder {
	f := &finder{}
	var needles []needle.Needle
	for _, wanted := range withURLSpellings(text) {
		f.wanted = append(f.wanted, needle.AppendFolded(nil, wanted))
		needles = append(needles, needle.Needle{Text: wanted, AnyCase: true, InJSON: true})
	}
	f.spelled = needle.NewFinder(needles...)
	return f
}

// withURLSpellings adds each text as it stands in a URL, where a space is either a plus sign or an escape.
func withURLSpellings(text Text) Text {
	all := slices.Clone(text)
	for _, plain := range text {
		inQuery := url.QueryEscape(plain)
		all = append(all, inQuery, strings.ReplaceAll(inQuery, "+", "%20"), url.PathEscape(plain))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// usualValue is the length up to which a value is folded without an allocation.
const usualValue = 512

// contains leaves out the wanted texts that have fewer bytes than shortest.
func (f *finder) contains(s string, shortest int) bool {
	var room [usualValue]byte
	folded := needle.AppendFolded(room[:0], s)
	return slices.ContainsFunc(f.wanted, func(wanted []byte) bool {
		return len(wanted) >= shortest && bytes.Contains(folded, wanted)
	})
}

func (f *finder) equals(s string) bool {
	folded := needle.AppendFolded(nil, s)
	return slices.ContainsFunc(f.wanted, func(wanted []byte) bool { return bytes.Equal(folded, wanted) })
}

// candidates marks at least those of an array's values in which the text is. The array must not be a dictionary.
func (f *finder) candidates(values arrow.Array) []bool {
	marks := slices.Repeat([]bool{f.spelled == nil}, values.Len())
	if f.spelled != nil && len(marks) > 0 {
		offsets, data := vector.TextBuffers(values)
		f.spelled.Mark(marks, offsets, data)
	}
	for i := range marks { // Base64 spells a text in too many ways for a needle, or an index, to find it.
		marks[i] = marks[i] || f.inBase64(vector.Text(values, i), mostLayers)
	}
	return marks
}

// mostLayers bounds the work on a value that has escapes within escapes.
const mostLayers = 8

// in searches a value. An array or a map is stored as JSON, and bytes as base64, and senders put both in strings too.
// So the value is searched as it stands, and again without each layer of those.
func (f *finder) in(value string) bool { return f.inLayers(value, mostLayers, 0) }

func (f *finder) inLayers(value string, layers, shortest int) bool {
	if f.contains(value, shortest) {
		return true
	}
	if layers == 0 {
		return false
	}
	if f.inBase64(value, layers) {
		return true
	}
	unescaped := needle.Unescape(value)
	return len(unescaped) < len(value) && f.inLayers(unescaped, layers-1, shortest)
}

// inBase64 searches what a value decodes to, or a part of it that reaches to quotes.
func (f *finder) inBase64(value string, layers int) bool {
	for quoted := range strings.SplitSeq(value, `"`) {
		if decoded := fromBase64(quoted); decoded != "" && f.inLayers(decoded, layers-1, shortestIn(decoded)) {
			return true
		}
	}
	return false
}

// shortestIn returns the length from which a text in some decoded bytes is no accident. Any random token passes for
// base64, and among millions of those, some decode to bytes that have a given short text.
func shortestIn(decoded string) int {
	if utf8.ValidString(decoded) {
		return 0
	}
	return 5
}

// The kinds of character in base64, as bits.
const hexDigit, otherDigit, foreign = 1, 2, 4

var base64Kinds = func() (kinds [256]byte) {
	for b := range kinds {
		switch {
		case '0' <= b && b <= '9', 'a' <= b && b <= 'f':
			kinds[b] = hexDigit
		case 'A' <= b && b <= 'Z', 'g' <= b && b <= 'z', b == '+', b == '/', b == '=':
			kinds[b] = otherDigit
		default:
			kinds[b] = foreign
		}
	}
	return kinds
}()

// fromBase64 returns "" for what is no base64, and for hex digits, which are far more often an id.
func fromBase64(s string) string {
	if len(s)%4 != 0 {
		return ""
	}
	var kinds byte
	for i := 0; i < len(s) && kinds&foreign == 0; i++ {
		kinds |= base64Kinds[s[i]]
	}
	if kinds&^hexDigit != otherDigit {
		return ""
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(s)
	if err != nil {
		return ""
	}
	return string(decoded)
}
