package request

import (
	"math"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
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
	stringTag = tag{1, protowire.BytesType}
	boolTag   = tag{2, protowire.VarintType}
	intTag    = tag{3, protowire.VarintType}
	doubleTag = tag{4, protowire.Fixed64Type}
	arrayTag  = tag{5, protowire.BytesType}
	mapTag    = tag{6, protowire.BytesType}
	bytesTag  = tag{7, protowire.BytesType}

	elementTag = tag{1, protowire.BytesType}

	keyTag   = tag{1, protowire.BytesType}
	valueTag = tag{2, protowire.BytesType}
)

// disguiseValues returns a message in which each outermost AnyValue is a bytes value that holds its protobuf.
func disguiseValues(message []byte, definition protoreflect.MessageDescriptor) ([]byte, error) {
	if definition.Name() == "AnyValue" {
		return appendField(nil, bytesTag, message), nil
	}
	disguised := make([]byte, 0, len(message))
	err := eachField(message, func(f wireField) error {
		declared := definition.Fields().ByNumber(f.field)
		if declared == nil || declared.Message() == nil || len(f.content) == 0 {
			disguised = append(disguised, f.whole...)
			return nil
		}
		inner, err := disguiseValues(f.content, declared.Message())
		disguised = appendField(disguised, f.tag, inner)
		return err
	})
	return disguised, err
}

// decodeValue decodes an AnyValue that may have depth levels of arrays and maps.
func decodeValue(into pcommon.Value, message []byte, depth int) error {
	pcommon.NewValueEmpty().MoveTo(into)
	return eachField(message, func(f wireField) error {
		if depth == 0 && (f.tag == arrayTag || f.tag == mapTag) {
			return ErrTooDeep
		}
		switch f.tag {
		case stringTag:
			into.SetStr(string(f.content))
		case boolTag:
			into.SetBool(f.number != 0)
		case intTag:
			into.SetInt(int64(f.number))
		case doubleTag:
			into.SetDouble(math.Float64frombits(f.number))
		case bytesTag:
			into.SetEmptyBytes().FromRaw(f.content)
		case arrayTag:
			return decodeArray(into.SetEmptySlice(), f.content, depth-1)
		case mapTag:
			return decodeMap(into.SetEmptyMap(), f.content, depth-1)
		}
		return nil
	})
}

func decodeArray(into pcommon.Slice, message []byte, depth int) error {
	return eachField(message, func(f wireField) error {
		if f.tag != elementTag {
			return nil
		}
		return decodeValue(into.AppendEmpty(), f.content, depth)
	})
}

// decodeMap keeps a repeated key, as pdata does.
func decodeMap(into pcommon.Map, message []byte, depth int) error {
	var members xpdata.MapBuilder
	defer members.UnsafeIntoMap(into)
	return eachField(message, func(member wireField) error {
		if member.tag != elementTag {
			return nil
		}
		var key, value []byte
		err := eachField(member.content, func(f wireField) error {
			switch f.tag {
			case keyTag:
				key = f.content
			case valueTag:
				value = f.content
			}
			return nil
		})
		if err != nil {
			return err
		}
		return decodeValue(members.AppendEmpty(string(key)), value, depth)
	})
}
