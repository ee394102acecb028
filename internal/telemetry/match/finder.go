package match

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// finder looks for a Text in single values, in each of the spellings that they may be stored in.
type finder struct {
	wanted [][]byte // folded
	folded []byte
}

func newFinder(text Text) *finder {
	f := &finder{}
	for _, wanted := range text {
		f.wanted = append(f.wanted, needle.AppendFolded(nil, wanted))
	}
	return f
}

// contains leaves out the wanted texts that have fewer bytes than shortest.
func (f *finder) contains(s string, shortest int) bool {
	f.folded = needle.AppendFolded(f.folded[:0], s)
	return slices.ContainsFunc(f.wanted, func(wanted []byte) bool {
		return len(wanted) >= shortest && bytes.Contains(f.folded, wanted)
	})
}

func (f *finder) equals(s string) bool {
	f.folded = needle.AppendFolded(f.folded[:0], s)
	return slices.ContainsFunc(f.wanted, func(wanted []byte) bool { return bytes.Equal(f.folded, wanted) })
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
	for quoted := range strings.SplitSeq(value, `"`) {
		if decoded := fromBase64(quoted); decoded != "" && f.inLayers(decoded, layers-1, shortestIn(decoded)) {
			return true
		}
	}
	unescaped := needle.Unescape(value)
	return len(unescaped) < len(value) && f.inLayers(unescaped, layers-1, shortest)
}

// shortestIn returns the length from which a text in some decoded bytes is no accident. Any random token passes for
// base64, and among millions of those, some decode to bytes that have a given short text.
func shortestIn(decoded string) int {
	if utf8.ValidString(decoded) {
		return 0
	}
	return 5
}

// fromBase64 returns "" for what is no base64, and for hex digits, which are far more often an id.
func fromBase64(s string) string {
	isForeign := func(r rune) bool {
		return (r < '/' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') && r != '+' && r != '='
	}
	if len(s)%4 != 0 || strings.ContainsFunc(s, isForeign) || strings.TrimLeft(s, "0123456789abcdef") == "" {
		return ""
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(s)
	if err != nil {
		return ""
	}
	return string(decoded)
}
