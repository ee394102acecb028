package request

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// MaxDepth is how deep arrays and maps may nest.
const MaxDepth = 100

// ErrTooDeep refuses a request whole.
var ErrTooDeep = fmt.Errorf("a value is nested deeper than %d levels", MaxDepth)

// Check reports why a request cannot be accepted. The records of one that passes
// can be converted, and FromProto reads them back from its protobuf.
func (r *Request) Check() error {
	if !r.allValues(func(v pcommon.Value) bool { return fits(v, MaxDepth) }) {
		return ErrTooDeep
	}
	return nil
}

func fits(v pcommon.Value, depth int) bool {
	switch v.Type() {
	case pcommon.ValueTypeMap:
		return depth > 0 && allIn(v.Map(), func(member pcommon.Value) bool { return fits(member, depth-1) })
	case pcommon.ValueTypeSlice:
		for _, item := range v.Slice().All() {
			if depth == 0 || !fits(item, depth-1) {
				return false
			}
		}
		return depth > 0
	}
	return true
}

// allValues reports whether a test holds for each body, attribute and item of metadata. It tests each once.
// It may pass over strings, which most values are, and does pass over the resources, scopes and metrics that have no
// records, since they are not stored.
func (r *Request) allValues(holds func(pcommon.Value) bool) bool {
	var record Record
	ownValues := descriptions[r.Signal].ownValues
	return record.Walk(r, func() bool {
		ok := allIn(record.Attributes, holds) && ownValues(&record, holds) &&
			(record.Changed > ResourceLevel || allIn(record.Resource.Attributes(), holds)) &&
			(record.Changed > ScopeLevel || allIn(record.Scope.Attributes(), holds))
		record.Changed = RecordLevel
		return ok
	})
}

// List is any of pdata's slices.
type List[T any] interface {
	Len() int
	At(int) T
}

// allWithin reports whether a test holds for the attributes of each event, link or exemplar.
func allWithin[T any, S List[T]](items S, attributes func(T) pcommon.Map, holds func(pcommon.Value) bool) bool {
	for i := range items.Len() {
		if !allIn(attributes(items.At(i)), holds) {
			return false
		}
	}
	return true
}

func allIn(m pcommon.Map, holds func(pcommon.Value) bool) bool {
	for _, v := range m.All() {
		if v.Type() != pcommon.ValueTypeStr && !holds(v) {
			return false
		}
	}
	return true
}
