package request

import (
	"reflect"
	"slices"
)

// sizedMarshaller is the generated message inside pdata. It fills a buffer from the end, and returns the length.
type sizedMarshaller interface{ MarshalProto(buffer []byte) int }

// ProtoInto is Proto for a caller that knows the request's Size, and has a buffer to reuse.
//
// pdata's public marshaller would measure the request again, and allocate and clear a new buffer, which doubles the
// time: see BenchmarkProto. So this calls the generated message that pdata wraps, if it has the expected shape.
func (r *Request) ProtoInto(reuse []byte, size int) ([]byte, error) {
	message, ok := generatedMessage(descriptions[r.Signal].payload(r))
	if !ok {
		return r.Proto()
	}
	buffer := slices.Grow(reuse[:0], size)[:size]
	if message.MarshalProto(buffer) != size {
		return r.Proto()
	}
	return buffer, nil
}

// generatedMessage returns what the first field of a plog.Logs or its like points to.
func generatedMessage(payload any) (message sizedMarshaller, ok bool) {
	wrapper := reflect.ValueOf(payload).Elem()
	if wrapper.Kind() != reflect.Struct || wrapper.NumField() == 0 || wrapper.Field(0).Kind() != reflect.Pointer {
		return nil, false
	}
	inner := wrapper.Field(0)
	return reflect.TypeAssert[sizedMarshaller](reflect.NewAt(inner.Type().Elem(), inner.UnsafePointer()))
}
