package otlpfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/wire"
)

// maxNesting counts protobuf messages; each level of a map takes three. It stops a
// crafted message long before pdata's decoder would run out of stack.
const maxNesting = 3*request.MaxDepth + 20

// fitting checks a protobuf message's wire types against a signal's definitions. It is to protobuf
// what standardiser is to JSON: it finds all that pdata's decoder would skip.
type fitting struct {
	// strict refuses unknown fields, and so tells the signals apart.
	strict  bool
	unknown findings
	// oldScopes means that some resource has its scopes in the field from before OTLP 1.0.
	oldScopes bool
	// labels means that some point has labels in place of attributes.
	labels bool
}

func (c *fitting) fit(data []byte, s *shape, depth int) error {
	if depth == 0 {
		return request.ErrTooDeep
	}
	var lastUnknown error
	var hasContent bool
	for len(data) > 0 {
		number, wireType, tag := protowire.ConsumeTag(data)
		if tag < 0 || wireType == protowire.StartGroupType {
			return errors.New("a field's tag is broken")
		}
		length := protowire.ConsumeFieldValue(number, wireType, data[tag:])
		if length < 0 {
			return errors.New("a field is broken or cut short")
		}
		value := data[tag : tag+length]
		data = data[tag+length:]
		f := s.byNumber[number]
		if f == nil && !c.strict {
			if isZero := length == 1 && value[0] == 0; !isZero {
				found := finding{text: fmt.Sprintf("OTLP has no field %d in %s", number, s.name)}
				c.unknown.add(found)
				lastUnknown = found
			}
			continue
		}
		if f == nil || wireType != WireType(f.kind) && (!f.list || wireType != protowire.BytesType) {
			return fmt.Errorf("field %d does not fit %s", number, s.name)
		}
		hasContent = hasContent || f.content
		c.oldScopes = c.oldScopes || number == oldScopesNumber
		c.labels = c.labels || f.shape == labelShape
		if f.idLength > 0 && length != 1 && length != 1+f.idLength {
			return fmt.Errorf("%s must have %d bytes", f.name, f.idLength)
		}
		if f.shape != nil {
			inner, _ := protowire.ConsumeBytes(value)
			if err := c.fit(inner, f.shape, depth-1); err != nil {
				return err
			}
		}
	}
	if lastUnknown != nil && !hasContent && len(s.content) > 0 {
		return fmt.Errorf("%w; it should hold %s", lastUnknown, oneOf(s.content))
	}
	return nil
}

// withNewScopes moves each resource's scopes to the field that OTLP 1.0 has for them. The request must fit.
func withNewScopes(data []byte) (moved []byte) {
	const resourcesNumber, scopesNumber = 1, 2
	for resource := range wire.Fields(data) {
		if resource.Number != resourcesNumber {
			continue
		}
		var fields []byte
		var scopes, old [][]byte
		for f := range wire.Fields(resource.Content) {
			switch f.Number {
			case oldScopesNumber:
				old = append(old, f.Content)
				continue
			case scopesNumber:
				scopes = append(scopes, f.Content)
			}
			fields = append(fields, f.Whole...)
		}
		if slices.EqualFunc(scopes, old, bytes.Equal) {
			old = nil // Some senders gave their scopes in both fields.
		}
		for _, scope := range old {
			fields = wire.AppendField(fields, scopesNumber, scope)
		}
		moved = wire.AppendField(moved, resourcesNumber, fields)
	}
	return moved
}

// WireType returns how a field of a kind is encoded, unless it is packed.
func WireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	}
	return protowire.VarintType
}
