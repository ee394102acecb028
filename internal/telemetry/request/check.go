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

// allValues reports whether a test holds for each body, attribute and item of metadata. It tests each once,
// and passes over the resources, scopes and metrics that have no records, since they are not stored.
func (r *Request) allValues(holds func(pcommon.Value) bool) bool {
	var record Record
	return record.Walk(r, func() bool { return record.allNewValues(holds) })
}

// allNewValues tests the record's values, and those of the levels that it does not share with the record before.
func (r *Record) allNewValues(holds func(pcommon.Value) bool) bool {
	ok := allIn(r.Attributes, holds) &&
		(r.Changed > ResourceLevel || allIn(r.Resource.Attributes(), holds)) &&
		(r.Changed > ScopeLevel || allIn(r.Scope.Attributes(), holds))
	switch r.Signal {
	case Logs:
		ok = ok && holds(r.Log.Body())
	case Traces:
		for _, event := range r.Span.Events().All() {
			ok = ok && allIn(event.Attributes(), holds)
		}
		for _, link := range r.Span.Links().All() {
			ok = ok && allIn(link.Attributes(), holds)
		}
	case Metrics:
		ok = ok && (r.Changed > MetricLevel || allIn(r.Metric.Metadata(), holds))
		if exemplars, has := r.Exemplars(); has {
			for _, exemplar := range exemplars.All() {
				ok = ok && allIn(exemplar.FilteredAttributes(), holds)
			}
		}
	}
	r.Changed = RecordLevel
	return ok
}

func allIn(m pcommon.Map, holds func(pcommon.Value) bool) bool {
	for _, v := range m.All() {
		if !holds(v) {
			return false
		}
	}
	return true
}
