package rows

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// The letters with which the restore columns tell a value's type.
const (
	StringLetter = 's'
	IntLetter    = 'i'
	DoubleLetter = 'd'
	BoolLetter   = 'b'
	BytesLetter  = 'y'
	EmptyLetter  = 'e'
	JSONLetter   = 'j' // followed by a capital letter for each scalar inside
)

// formatter writes values as text, and notes for the restore columns what the text alone does not tell.
type formatter struct {
	buffer  []byte
	types   []byte // a letter for each value written
	lossy   bool   // some value cannot be rebuilt from its text and its letter
	builder *vector.Builder
}

func (f *formatter) reset() {
	f.types = f.types[:0]
	f.lossy, f.builder.Replaced = false, false
}

func (f *formatter) lostSomething() bool { return f.lossy || f.builder.Replaced }

// intern adds a value's text to a dictionary.
func (f *formatter) intern(d *vector.Dictionary, v pcommon.Value) int32 {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		f.types = append(f.types, StringLetter)
		return d.Add(v.Str())
	case pcommon.ValueTypeInt:
		f.types = append(f.types, IntLetter)
		return d.AddLong(v.Int())
	}
	f.buffer = f.text(f.buffer[:0], v)
	return d.AddBytes(f.buffer)
}

// text appends the text of a value.
func (f *formatter) text(b []byte, v pcommon.Value) []byte {
	letter := byte(EmptyLetter)
	switch v.Type() {
	case pcommon.ValueTypeStr:
		letter, b = StringLetter, append(b, v.Str()...)
	case pcommon.ValueTypeInt:
		letter, b = IntLetter, strconv.AppendInt(b, v.Int(), 10)
	case pcommon.ValueTypeBool:
		letter, b = BoolLetter, strconv.AppendBool(b, v.Bool())
	case pcommon.ValueTypeDouble:
		letter, b = DoubleLetter, f.double(b, v.Double())
	case pcommon.ValueTypeBytes:
		letter, b = BytesLetter, base64.StdEncoding.AppendEncode(b, v.Bytes().AsRaw())
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		f.types = append(f.types, JSONLetter)
		inside := len(f.types)
		b = f.json(b, v)
		for i := inside; i < len(f.types); i++ {
			f.types[i] -= 'a' - 'A'
		}
		return b
	}
	f.types = append(f.types, letter)
	return b
}

// double formats a number as pdata does.
func (f *formatter) double(b []byte, x float64) []byte {
	abs := math.Abs(x)
	switch {
	case math.IsNaN(x):
		f.lossy = true // The text does not tell which of the many NaNs it was.
		return append(b, "NaN"...)
	case math.IsInf(x, 1):
		return append(b, "Infinity"...)
	case math.IsInf(x, -1):
		return append(b, "-Infinity"...)
	case abs == 0 || 1e-6 <= abs && abs < 1e21:
		return strconv.AppendFloat(b, x, 'f', -1, 64)
	}
	b = strconv.AppendFloat(b, x, 'e', -1, 64)
	if exponent := len(b) - 2; b[exponent] == '0' && b[exponent-1] == '-' {
		b = append(b[:exponent], b[exponent+1])
	}
	return b
}

// number appends a double as JSON, where a non-finite one must be a string.
func (f *formatter) number(b []byte, x float64) []byte {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return append(f.double(append(b, '"'), x), '"')
	}
	return f.double(b, x)
}

func (f *formatter) json(b []byte, v pcommon.Value) []byte {
	switch v.Type() {
	case pcommon.ValueTypeMap:
		return f.object(b, v.Map(), nil)
	case pcommon.ValueTypeSlice:
		b = append(b, '[')
		for _, item := range v.Slice().All() {
			b = f.json(comma(b), item)
		}
		return append(b, ']')
	case pcommon.ValueTypeStr:
		f.types = append(f.types, StringLetter)
		return f.quote(b, v.Str())
	case pcommon.ValueTypeDouble:
		f.types = append(f.types, DoubleLetter)
		return f.number(b, v.Double())
	case pcommon.ValueTypeBytes:
		return append(f.text(append(b, '"'), v), '"')
	case pcommon.ValueTypeEmpty:
		return append(f.text(b, v), "null"...)
	}
	return f.text(b, v)
}

// comma separates a member from the one before, if there is one.
func comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}

// object appends a map as JSON. Of a repeated key only the last is written.
func (f *formatter) object(b []byte, m pcommon.Map, omit func(key string) bool) []byte {
	last := lastPlaces(m)
	b = append(b, '{')
	place := 0
	for key, v := range m.All() {
		place++
		if last != nil && last[validText(key)] != place {
			f.lossy = f.lossy || !utf8.ValidString(key)
		} else if omit == nil || !omit(key) {
			b = f.json(append(f.quote(comma(b), key), ':'), v)
		}
	}
	return append(b, '}')
}

func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// lastPlaces returns where each key stands last, counted from 1. It is nil for a small map in which none repeats.
func lastPlaces(m pcommon.Map) map[string]int {
	if m.Len() < 2 {
		return nil
	}
	// Most maps are small and have no repeats, which can be seen without allocating.
	var few [32]string
	keys := few[:0]
	for key := range m.All() {
		key = validText(key)
		if m.Len() > len(few) || slices.Contains(keys, key) {
			break
		}
		keys = append(keys, key)
	}
	if len(keys) == m.Len() {
		return nil
	}
	last := make(map[string]int, m.Len())
	place := 0
	for key := range m.All() {
		place++
		last[validText(key)] = place
	}
	return last
}

// needsCare is 1 for the bytes that JSON escapes, and for those that are not ASCII.
var needsCare = func() (table [256]byte) {
	for c := range table {
		if c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			table[c] = 1
		}
	}
	return table
}()

// isPlain reports whether a text is valid, and stands in JSON as it is.
func isPlain(text string) bool {
	var found byte
	for ; len(text) >= 4; text = text[4:] {
		found |= needsCare[text[0]] | needsCare[text[1]] | needsCare[text[2]] | needsCare[text[3]]
	}
	for i := range len(text) {
		found |= needsCare[text[i]]
	}
	return found == 0
}

// quote appends a JSON string.
func (f *formatter) quote(b []byte, text string) []byte {
	if isPlain(text) {
		return append(append(append(b, '"'), text...), '"')
	}
	if !utf8.ValidString(text) {
		text, f.lossy = validText(text), true
	}
	b = append(b, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b = append(b, text[start:i]...)
		start = i + 1
		if at := strings.IndexByte("\"\\\n\r\t", c); at >= 0 {
			b = append(b, '\\', `"\nrt`[at])
		} else {
			b = hex.AppendEncode(append(b, `\u00`...), []byte{c})
		}
	}
	return append(append(b, text[start:]...), '"')
}

func allZero(id []byte) bool { return !slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) }

// quoteID appends an id as JSON: hex, or null if it is all zero.
func quoteID(b, id []byte) []byte {
	if allZero(id) {
		return append(b, "null"...)
	}
	return append(hex.AppendEncode(append(b, '"'), id), '"')
}
