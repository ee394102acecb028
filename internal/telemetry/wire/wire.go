// Package wire walks the fields of an encoded protobuf message, without decoding the messages inside them.
package wire

import (
	"errors"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field is a field of a protobuf message.
type Field struct {
	Tag
	Whole   []byte // with its tag
	Content []byte // of a field with a length
	Value   uint64 // of a varint or a fixed64
}

// Tag says which field follows, and how it is encoded.
type Tag struct {
	Number protowire.Number
	Type   protowire.Type
}

// EachField visits a message's fields in order. It fails at the first that is broken, or whose visit fails.
func EachField(message []byte, visit func(Field) error) error {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return fmt.Errorf("the protobuf is broken: %w", protowire.ParseError(length))
		}
		f := Field{Tag: Tag{number, kind}, Whole: message[:length]}
		_, _, tagLength := protowire.ConsumeTag(message)
		value := f.Whole[tagLength:]
		switch kind {
		case protowire.BytesType:
			f.Content, _ = protowire.ConsumeBytes(value)
		case protowire.VarintType:
			f.Value, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			f.Value, _ = protowire.ConsumeFixed64(value)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

var errStopped = errors.New("the loop has stopped")

// Fields yields a message's fields in order. It ends silently at the first that is broken.
func Fields(message []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		_ = EachField(message, func(f Field) error {
			if !yield(f) {
				return errStopped
			}
			return nil
		})
	}
}

// AppendField appends a field with a length.
func AppendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}
