package rows

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Kind tells what a Value holds.
type Kind byte

// The kinds. The zero Value is missing.
const (
	Missing Kind = iota
	Text
	Long
	Double
	Boolean
	Time   // Long holds Unix nanoseconds
	JSON   // Text holds an array or object
	Object // Map holds attributes
)

// Value is a field or attribute on its way into a column of the user's type.
// Its Text may share the row's buffer, and lasts only until the next value is read.
type Value struct {
	Kind   Kind
	Text   string
	Long   int64
	Double float64
	Map    pcommon.Map
}

// borrowed returns a value whose text was appended to r.scratch().
func (r *Row) borrowed(kind Kind, b []byte) Value {
	r.text.buffer = b
	return Value{Kind: kind, Text: unsafe.String(unsafe.SliceData(b), len(b))}
}

func textValue(s string) Value {
	if s == "" {
		return Value{}
	}
	return Value{Kind: Text, Text: s}
}

func longValue[N ~int32 | ~uint32 | ~int64](n N) Value { return Value{Kind: Long, Long: int64(n)} }

func doubleValue(has bool, f float64) Value {
	if !has {
		return Value{}
	}
	return Value{Kind: Double, Double: f}
}

// BoolValue wraps a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{Kind: Boolean, Long: 1}
	}
	return Value{Kind: Boolean}
}

func timeValue(t pcommon.Timestamp) Value {
	if !request.Usable(t) {
		return Value{}
	}
	return Value{Kind: Time, Long: int64(t)}
}

// ValueOf wraps an attribute's value or a body.
func (r *Row) ValueOf(v pcommon.Value) Value {
	switch v.Type() {
	case pcommon.ValueTypeEmpty:
		return Value{}
	case pcommon.ValueTypeStr:
		return Value{Kind: Text, Text: v.Str()}
	case pcommon.ValueTypeInt:
		return longValue(v.Int())
	case pcommon.ValueTypeDouble:
		return doubleValue(true, v.Double())
	case pcommon.ValueTypeBool:
		return BoolValue(v.Bool())
	case pcommon.ValueTypeMap:
		return Value{Kind: Object, Map: v.Map()}
	case pcommon.ValueTypeBytes:
		return r.borrowed(Text, r.text.text(r.scratch(), v))
	}
	return r.borrowed(JSON, r.text.text(r.scratch(), v))
}

// AppendJSON appends a value as JSON. The buffer must not be the row's own.
func (r *Row) AppendJSON(b []byte, v Value) []byte {
	switch v.Kind {
	case Missing:
		return append(b, "null"...)
	case Text:
		return r.text.quote(b, v.Text)
	case Double:
		return r.text.number(b, v.Double)
	case Time:
		return append(r.appendText(append(b, '"'), v), '"')
	}
	return r.appendText(b, v)
}

func (r *Row) appendText(b []byte, v Value) []byte {
	switch v.Kind {
	case Long:
		return strconv.AppendInt(b, v.Long, 10)
	case Double:
		return r.text.double(b, v.Double)
	case Boolean:
		return strconv.AppendBool(b, v.Long != 0)
	case Time:
		return time.Unix(0, v.Long).UTC().AppendFormat(b, time.RFC3339Nano)
	case Object:
		return r.text.object(b, v.Map, nil)
	}
	return append(b, v.Text...)
}

var typeNames = map[string]arrow.DataType{
	"": vector.String, "string": vector.String, "long": vector.Long, "double": vector.Double,
	"boolean": vector.Boolean, "timestamp": vector.Timestamp,
}

// ParseType reads the name of a type that a user may give a column.
func ParseType(name string) (arrow.DataType, error) {
	if t := typeNames[strings.ToLower(name)]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("unknown type %q; use string, long, double, boolean or timestamp", name)
}

// Set converts a value to a column's type and sets the cell. It returns false, and
// sets nothing, if the value is missing or would not convert without loss.
func (r *Row) Set(c *vector.Column, t arrow.Type, v Value) bool {
	word, ok := r.encode(c, t, v)
	if ok {
		SetWord(c, t, word)
	}
	return ok
}

// encode is Convert, except that a string is added to the column's dictionary, and its id returned.
func (r *Row) encode(c *vector.Column, t arrow.Type, v Value) (word int64, ok bool) {
	switch {
	case t != arrow.STRING || v.Kind == Missing:
		return v.Convert(t)
	case v.Kind == Text || v.Kind == JSON:
		return int64(c.Dictionary.Add(v.Text)), true
	}
	r.text.buffer = r.appendText(r.scratch(), v)
	return int64(c.Dictionary.AddBytes(r.text.buffer)), true
}

// SetWord sets a cell to what Convert returned, or a string to its id in the column's dictionary.
func SetWord(c *vector.Column, t arrow.Type, word int64) {
	if t == arrow.STRING || t == arrow.BOOL {
		c.SetInt(int32(word))
	} else {
		c.SetLong(word)
	}
}

// Below this, a number of nanoseconds lies before 1974 and more likely has another unit.
const earliestNanos = 1e17

// Convert returns the value as a long, the bits of a double, 0 or 1, or microseconds.
// For a string it reports only whether there is a value, since any value converts to one.
func (v Value) Convert(t arrow.Type) (_ int64, ok bool) {
	if t == arrow.STRING {
		return 0, v.Kind != Missing
	}
	if v.Kind == Text {
		if t == arrow.TIMESTAMP {
			if moment, err := time.Parse(time.RFC3339Nano, v.Text); err == nil {
				return moment.UnixMicro(), true
			}
		}
		v = parseScalar(v.Text)
	}
	switch {
	case t == arrow.INT64 && (v.Kind == Long || v.Kind == Time), t == arrow.BOOL && v.Kind == Boolean:
		return v.Long, true
	case t == arrow.INT64 && v.Kind == Double:
		return int64(v.Double), v.Double == math.Trunc(v.Double) && -(1<<63) <= v.Double && v.Double < 1<<63
	case t == arrow.FLOAT64 && v.Kind == Double:
		return int64(math.Float64bits(v.Double)), true
	case t == arrow.FLOAT64 && v.Kind == Long:
		f, exact := exactDouble(v.Long)
		return int64(math.Float64bits(f)), exact
	case t == arrow.TIMESTAMP && (v.Kind == Time || v.Kind == Long && v.Long >= earliestNanos):
		return v.Long / 1000, true
	}
	return 0, false
}

func parseScalar(s string) Value {
	if strings.EqualFold(s, "true") || strings.EqualFold(s, "false") {
		return BoolValue(len(s) == len("true"))
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return longValue(n)
	}
	f, err := strconv.ParseFloat(s, 64)
	// Past 2^53, digits without an exponent name a number that a double may not hold.
	// Infinity is past that too, but exact; the test for an n lets it through.
	inexact := math.Abs(f) >= 1<<53 && !strings.ContainsAny(s, "eEnN")
	return doubleValue(err == nil && !inexact && !strings.ContainsAny(s, "xX_"), f)
}
