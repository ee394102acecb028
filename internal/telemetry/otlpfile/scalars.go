package otlpfile

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const notANumber = `"NaN"`

// unquote returns a string's text, and any other value as it is.
func unquote(value jsontext.Value) []byte {
	switch {
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // It fails only over invalid UTF-8, which it replaces.
	return text
}

func appendQuoted(out, text []byte) []byte { return append(append(append(out, '"'), text...), '"') }

// appendScalar appends a value as OTLP JSON spells it. If the value does not fit the field, wanted says what would.
func appendScalar(out []byte, f *field, value jsontext.Value) (_ []byte, wanted string) {
	switch f.kind {
	case protoreflect.StringKind:
		if value.Kind() != '"' {
			return out, "a string"
		}
		return append(out, value...), ""
	case protoreflect.BoolKind:
		text := unquote(value)
		if string(text) != "true" && string(text) != "false" {
			return out, "true or false"
		}
		return append(out, text...), ""
	case protoreflect.DoubleKind:
		if value.Kind() == 'n' {
			return append(out, notANumber...), ""
		}
		text := unquote(value)
		if _, err := strconv.ParseFloat(string(text), 64); err != nil {
			return out, "a number"
		}
		return appendQuoted(out, text), ""
	case protoreflect.BytesKind:
		return appendBytes(out, f, value)
	case protoreflect.EnumKind:
		return appendEnum(out, f, unquote(value))
	}
	return appendInteger(out, f.kind, unquote(value))
}

func appendBytes(out []byte, f *field, value jsontext.Value) (_ []byte, wanted string) {
	text, isString := unquote(value), value.Kind() == '"'
	if f.idLength == 0 {
		data, err := decodeBase64(text)
		if err != nil || !isString {
			return out, "a string in base64"
		}
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"'), ""
	}
	// An id of nothing but hex digits is never taken for base64, since it may be one that was cut short.
	isHex := !bytes.ContainsFunc(text, func(r rune) bool { return !isHexDigit(r) })
	if isString && isHex && (len(text) == 0 || len(text) == 2*f.idLength) {
		return appendQuoted(out, text), ""
	}
	if id, err := decodeBase64(text); err == nil && isString && !isHex && len(id) == f.idLength {
		return append(hex.AppendEncode(append(out, '"'), id), '"'), ""
	}
	return out, fmt.Sprintf("a string of %d hex digits, or of %d bytes in base64", 2*f.idLength, f.idLength)
}

func isHexDigit(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'f' || 'A' <= r && r <= 'F'
}

// decodeBase64 takes either alphabet, with or without padding, as protobuf's JSON does.
func decodeBase64(text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
}

// appendEnum takes a number, or a name with or without its prefix: SPAN_KIND_SERVER or Server.
func appendEnum(out []byte, f *field, text []byte) (_ []byte, wanted string) {
	if number, err := strconv.ParseInt(string(text), 10, 32); err == nil {
		return strconv.AppendInt(out, number, 10), ""
	}
	ending := "_" + strings.ToUpper(string(text))
	for i := range f.enum.Len() {
		choice := f.enum.Get(i)
		if name := string(choice.Name()); name == ending[1:] || strings.HasSuffix(name, ending) {
			return strconv.AppendInt(out, int64(choice.Number()), 10), ""
		}
	}
	if number, err := strconv.ParseInt(wholeNumber(string(text)), 10, 32); err == nil {
		return strconv.AppendInt(out, number, 10), ""
	}
	return out, fmt.Sprintf("a whole number, or a name such as %s", f.enum.Get(1).Name())
}

func appendInteger(out []byte, kind protoreflect.Kind, text []byte) (_ []byte, wanted string) {
	least, most := rangeOf(kind)
	fits := func(digits string) bool {
		if strings.HasPrefix(digits, "-") {
			n, err := strconv.ParseInt(digits, 10, 64)
			return err == nil && least <= n && least < 0
		}
		n, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), 10, 64)
		return err == nil && n <= most && (least < 0 || digits[0] != '+')
	}
	if fits(string(text)) {
		return appendQuoted(out, text), ""
	}
	if digits := wholeNumber(string(text)); fits(digits) {
		return appendQuoted(out, []byte(digits)), ""
	}
	return out, fmt.Sprintf("a whole number from %d to %d", least, most)
}

func rangeOf(kind protoreflect.Kind) (least int64, most uint64) {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind:
		return math.MinInt32, math.MaxInt32
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return 0, math.MaxUint32
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return 0, math.MaxUint64
	}
	return math.MinInt64, math.MaxInt64
}

// The lengths keep the exact arithmetic small.
var decimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][-+]?\d{1,3})?$`)

// wholeNumber returns the digits of 5.0 or 1.7e+18, as programs that have only doubles write integers.
// It returns nothing for any other text.
func wholeNumber(text string) string {
	if !decimal.MatchString(text) {
		return ""
	}
	number, _ := new(big.Rat).SetString(text)
	if !number.IsInt() {
		return ""
	}
	return number.Num().String()
}

var stringOrBareWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// quoteBareWords mends the NaN and Infinity that Python writes, which JSON has only as strings.
func quoteBareWords(data []byte) []byte {
	return stringOrBareWord.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return appendQuoted(nil, match)
	})
}
