package rows

import (
	"encoding/base64"
	"encoding/hex"
	"math"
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

// speller writes values as text, and notes what the text does not tell.
type speller struct {
	buffer  []byte
	types   []byte // a letter for each value written
	lossy   bool   // text and letters together do not give some value back
	builder *vector.Builder
}

func (s *speller) reset() { s.types, s.lossy, s.builder.Replaced = s.types[:0], false, false }

func (s *speller) lostSomething() bool { return s.lossy || s.builder.Replaced }

// intern adds a value's text to a dictionary.
func (s *speller) intern(d *vector.Dictionary, v pcommon.Value) int32 {
	if v.Type() == pcommon.ValueTypeStr {
		s.types = append(s.types, StringLetter)
		return d.Add(v.Str())
	}
	s.buffer = s.text(s.buffer[:0], v)
	return d.AddBytes(s.buffer)
}

// text appends the text of a value.
func (s *speller) text(b []byte, v pcommon.Value) []byte {
	letter := byte(EmptyLetter)
	switch v.Type() {
	case pcommon.ValueTypeStr:
		letter, b = StringLetter, append(b, v.Str()...)
	case pcommon.ValueTypeInt:
		letter, b = IntLetter, strconv.AppendInt(b, v.Int(), 10)
	case pcommon.ValueTypeBool:
		letter, b = BoolLetter, strconv.AppendBool(b, v.Bool())
	case pcommon.ValueTypeDouble:
		letter, b = DoubleLetter, s.double(b, v.Double())
	case pcommon.ValueTypeBytes:
		letter, b = BytesLetter, base64.StdEncoding.AppendEncode(b, v.Bytes().AsRaw())
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		s.types = append(s.types, JSONLetter)
		inside := len(s.types)
		b = s.json(b, v)
		for i := inside; i < len(s.types); i++ {
			s.types[i] -= 'a' - 'A'
		}
		return b
	}
	s.types = append(s.types, letter)
	return b
}

// double spells a number as pdata does.
func (s *speller) double(b []byte, f float64) []byte {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		s.lossy = true // There are many NaNs.
		return append(b, "NaN"...)
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case abs == 0 || 1e-6 <= abs && abs < 1e21:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	b = strconv.AppendFloat(b, f, 'e', -1, 64)
	if exponent := len(b) - 2; b[exponent] == '0' && b[exponent-1] == '-' {
		b = append(b[:exponent], b[exponent+1])
	}
	return b
}

// number appends a double as JSON, where a non-finite one must be a string.
func (s *speller) number(b []byte, f float64) []byte {
	if f-f != 0 {
		return append(s.double(append(b, '"'), f), '"')
	}
	return s.double(b, f)
}

func (s *speller) json(b []byte, v pcommon.Value) []byte {
	switch v.Type() {
	case pcommon.ValueTypeMap:
		return s.object(b, v.Map(), nil)
	case pcommon.ValueTypeSlice:
		b = append(b, '[')
		for _, item := range v.Slice().All() {
			b = s.json(comma(b), item)
		}
		return append(b, ']')
	case pcommon.ValueTypeStr:
		s.types = append(s.types, StringLetter)
		return s.quote(b, v.Str())
	case pcommon.ValueTypeDouble:
		s.types = append(s.types, DoubleLetter)
		return s.number(b, v.Double())
	case pcommon.ValueTypeBytes:
		return append(s.text(append(b, '"'), v), '"')
	case pcommon.ValueTypeEmpty:
		return append(s.text(b, v), "null"...)
	}
	return s.text(b, v)
}

// comma separates a member from the one before, if there is one.
func comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}

// object appends a map as JSON. Of a repeated key only the last is written.
func (s *speller) object(b []byte, m pcommon.Map, omit func(key string) bool) []byte {
	last := lastPlaces(m)
	b = append(b, '{')
	place := 0
	for key, v := range m.All() {
		place++
		if last != nil && last[validText(key)] != place {
			s.lossy = s.lossy || !utf8.ValidString(key)
		} else if omit == nil || !omit(key) {
			b = s.json(append(s.quote(comma(b), key), ':'), v)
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

// lastPlaces returns where each key stands last, counted from 1, or nil if none repeats.
func lastPlaces(m pcommon.Map) map[string]int {
	if m.Len() < 2 {
		return nil
	}
	var few [32]string
	keys, suspect := few[:0], m.Len() > len(few)
	for key := range m.All() {
		if suspect {
			break
		}
		key = validText(key)
		for _, earlier := range keys {
			suspect = suspect || earlier == key
		}
		keys = append(keys, key)
	}
	if !suspect {
		return nil
	}
	last, place := make(map[string]int, m.Len()), 0
	for key := range m.All() {
		place++
		last[validText(key)] = place
	}
	return last
}

// quote appends a JSON string.
func (s *speller) quote(b []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text, s.lossy = validText(text), true
	}
	b = append(b, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b, start = append(b, text[start:i]...), i+1
		if at := strings.IndexByte("\"\\\n\r\t", c); at >= 0 {
			b = append(b, '\\', `"\nrt`[at])
		} else {
			b = hex.AppendEncode(append(b, `\u00`...), []byte{c})
		}
	}
	return append(append(b, text[start:]...), '"')
}

func allZero(id []byte) bool {
	for _, b := range id {
		if b != 0 {
			return false
		}
	}
	return true
}

// quoteID appends an id as JSON: hex, or null if it is all zero.
func quoteID(b, id []byte) []byte {
	if allZero(id) {
		return append(b, "null"...)
	}
	return append(hex.AppendEncode(append(b, '"'), id), '"')
}
