package request

import (
	"math"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/wire"
)

// tooDeepForPdata recognises pdata's limit of 100 nested messages, which about 32 nested maps reach.
// It goes by the text, since pdata does not export the error.
func tooDeepForPdata(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeded max recursion depth")
}

// unmarshalDeep decodes a request whose values pdata cannot. It disguises each value as bytes, lets pdata
// decode the rest, and then decodes the values itself. The generated OTLP types would allow the depth,
// but they refuse invalid UTF-8.
//
// Resources, scopes and metrics without records are left out: Check does not limit their depth.
func unmarshalDeep(signal Signal, data []byte) (*Request, error) {
	disguised, err := disguiseValues(data, signal.Definition())
	if err != nil {
		return nil, err
	}
	r, err := descriptions[signal].fromProto(disguised)
	if err != nil {
		return nil, err
	}
	r = r.Filter(func(*Record) bool { return true })
	r.allValues(func(v pcommon.Value) bool {
		if v.Type() == pcommon.ValueTypeBytes {
			err = decodeValue(v, v.Bytes().AsRaw(), MaxDepth)
		}
		return err == nil
	})
	return r, err
}

// The fields of AnyValue, of ArrayValue and KeyValueList, and of KeyValue.
var (
	stringTag = wire.Tag{Number: 1, Type: protowire.BytesType}
	boolTag   = wire.Tag{Number: 2, Type: protowire.VarintType}
	intTag    = wire.Tag{Number: 3, Type: protowire.VarintType}
	doubleTag = wire.Tag{Number: 4, Type: protowire.Fixed64Type}
	arrayTag  = wire.Tag{Number: 5, Type: protowire.BytesType}
	mapTag    = wire.Tag{Number: 6, Type: protowire.BytesType}
	bytesTag  = wire.Tag{Number: 7, Type: protowire.BytesType}

	elementTag = wire.Tag{Number: 1, Type: protowire.BytesType}

	keyTag   = wire.Tag{Number: 1, Type: protowire.BytesType}
	valueTag = wire.Tag{Number: 2, Type: protowire.BytesType}
)

// disguiseValues returns a message in which each outermost AnyValue is a bytes value that holds its protobuf.
func disguiseValues(message []byte, definition protoreflect.MessageDescriptor) ([]byte, error) {
	if definition.Name() == "AnyValue" {
		return wire.AppendField(nil, bytesTag.Number, message), nil
	}
	disguised := make([]byte, 0, len(message))
	err := wire.EachField(message, func(f wire.Field) error {
		declared := definition.Fields().ByNumber(f.Number)
		if declared == nil || declared.Message() == nil || len(f.Content) == 0 {
			disguised = append(disguised, f.Whole...)
			return nil
		}
		inner, err := disguiseValues(f.Content, declared.Message())
		disguised = wire.AppendField(disguised, f.Number, inner)
		return err
	})
	return disguised, err
}

// decodeValue decodes an AnyValue that may have depth levels of arrays and maps.
func decodeValue(into pcommon.Value, message []byte, depth int) error {
	pcommon.NewValueEmpty().MoveTo(into)
	return wire.EachField(message, func(f wire.Field) error {
		if depth == 0 && (f.Tag == arrayTag || f.Tag == mapTag) {
			return ErrTooDeep
		}
		switch f.Tag {
		case stringTag:
			into.SetStr(string(f.Content))
		case boolTag:
			into.SetBool(f.Value != 0)
		case intTag:
			into.SetInt(int64(f.Value))
		case doubleTag:
			into.SetDouble(math.Float64frombits(f.Value))
		case bytesTag:
			into.SetEmptyBytes().FromRaw(f.Content)
		case arrayTag:
			return decodeArray(into.SetEmptySlice(), f.Content, depth-1)
		case mapTag:
			return decodeMap(into.SetEmptyMap(), f.Content, depth-1)
		}
		return nil
	})
}

func decodeArray(into pcommon.Slice, message []byte, depth int) error {
	return wire.EachField(message, func(f wire.Field) error {
		if f.Tag != elementTag {
			return nil
		}
		return decodeValue(into.AppendEmpty(), f.Content, depth)
	})
}

// decodeMap keeps a repeated key, as pdata does.
func decodeMap(into pcommon.Map, message []byte, depth int) error {
	var members xpdata.MapBuilder
	defer members.UnsafeIntoMap(into)
	return wire.EachField(message, func(member wire.Field) error {
		if member.Tag != elementTag {
			return nil
		}
		var key, value []byte
		err := wire.EachField(member.Content, func(f wire.Field) error {
			switch f.Tag {
			case keyTag:
				key = f.Content
			case valueTag:
				value = f.Content
			}
			return nil
		})
		if err != nil {
			return err
		}
		return decodeValue(members.AppendEmpty(string(key)), value, depth)
	})
}
