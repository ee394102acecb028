package match

import (
	"encoding/base64"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/wire"
)

// The fields of OTLP's AnyValue that hold a scalar, other than a boolean.
const stringField, intField, doubleField, bytesField = 1, 3, 4, 7

// inMessage searches the texts and values of OTLP protobuf.
func (f *finder) inMessage(message []byte, definition protoreflect.MessageDescriptor) bool {
	for field := range wire.Fields(message) {
		if definition.Name() == "AnyValue" && f.inScalar(field.Whole) {
			return true
		}
		declared := definition.Fields().ByNumber(field.Number)
		if declared == nil || field.Type != protowire.BytesType {
			continue
		}
		if declared.Kind() == protoreflect.StringKind && f.in(string(field.Content)) ||
			declared.Message() != nil && f.inMessage(field.Content, declared.Message()) {
			return true
		}
	}
	return false
}

// inScalar searches an AnyValue as its column would spell it. It is false unless the bytes are exactly one scalar.
func (f *finder) inScalar(value []byte) bool {
	number, kind, tagLength := protowire.ConsumeTag(value)
	if tagLength != 1 || kind == protowire.StartGroupType {
		return false
	}
	value = value[tagLength:]
	if protowire.ConsumeFieldValue(number, kind, value) != len(value) {
		return false
	}
	switch {
	case number == stringField && kind == protowire.BytesType:
		text, _ := protowire.ConsumeString(value)
		return f.in(text)
	case number == bytesField && kind == protowire.BytesType:
		data, _ := protowire.ConsumeBytes(value)
		return f.in(base64.StdEncoding.EncodeToString(data))
	case number == intField && kind == protowire.VarintType:
		n, _ := protowire.ConsumeVarint(value)
		return f.in(strconv.FormatInt(int64(n), 10))
	case number == doubleField && kind == protowire.Fixed64Type:
		bits, _ := protowire.ConsumeFixed64(value)
		return f.in(strconv.FormatFloat(math.Float64frombits(bits), 'f', -1, 64))
	}
	return false
}

// MayBeIn reports whether a file of OTLP protobuf holds a value of each part of the condition, under any key.
// For a comparison, its key stands for the value.
// The file may have any framing and any damage, so it is not decoded, and a very short value may be found by chance.
func (c Condition) MayBeIn(file []byte) bool {
	texts := append([]Text{}, c.Texts...)
	for _, values := range c.Attributes {
		texts = append(texts, values)
	}
	for _, comparison := range c.Comparisons {
		texts = append(texts, Text{comparison.Key})
	}
	for _, text := range texts {
		if f := newFinder(text); !f.in(string(file)) && !f.inLooseValues(file) {
			return false
		}
	}
	return true
}

// inLooseValues finds the values whose bytes are not their text, such as numbers.
// It takes for a value whatever has a length, and then exactly one scalar of that length.
func (f *finder) inLooseValues(file []byte) bool {
	for at := range file {
		if value, length := protowire.ConsumeBytes(file[at:]); length > 0 && f.inScalar(value) {
			return true
		}
	}
	return false
}
