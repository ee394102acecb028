package request

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// wireField is a field of a protobuf message.
type wireField struct {
	tag
	whole   []byte // with its tag
	content []byte // of a field with a length
	number  uint64 // of a varint or a fixed64
}

type tag struct {
	field protowire.Number
	kind  protowire.Type
}

func eachField(message []byte, visit func(wireField) error) error {
	for len(message) > 0 {
		field, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return fmt.Errorf("the protobuf is broken: %w", protowire.ParseError(length))
		}
		f := wireField{tag: tag{field, kind}, whole: message[:length]}
		_, _, tagLength := protowire.ConsumeTag(message)
		value := f.whole[tagLength:]
		switch kind {
		case protowire.BytesType:
			f.content, _ = protowire.ConsumeBytes(value)
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			f.number, _ = protowire.ConsumeFixed64(value)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

func appendField(b []byte, t tag, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, t.field, t.kind), content)
}
