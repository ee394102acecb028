package request

import (
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/wire"
)

// StableSum returns a hash of a message's payload that is the same at each delivery. It can leave out the logs'
// observed times. It ignores the order of keys in resources and logs, which is random where they come from JSON or
// from headers. The request must have passed Check.
func (r *Request) StableSum(payload []byte, withoutObserved bool) [16]byte {
	s, whole := summer{withoutObserved: withoutObserved}, anySignal
	if r.Signal == Logs {
		whole = logsSignal
	}
	return s.sum(payload, whole).Bytes()
}

// part is a kind of protobuf message in OTLP.
type part uint8

const (
	opaque part = iota
	anySignal
	anyResourceGroup
	logsSignal
	resourceLogs
	scopeLogs
	logRecord
	keyValues // a resource, or a map
	keyValue
	anyValue
	array
)

// innerParts has, by field number, the parts of each part in which there may be keys.
var innerParts = [...][7]part{
	anySignal:        {1: anyResourceGroup},
	anyResourceGroup: {1: keyValues},
	logsSignal:       {1: resourceLogs},
	resourceLogs:     {1: keyValues, 2: scopeLogs},
	scopeLogs:        {2: logRecord},
	logRecord:        {5: anyValue, 6: keyValue},
	keyValues:        {1: keyValue},
	keyValue:         {2: anyValue},
	anyValue:         {5: array, 6: keyValues},
	array:            {1: anyValue},
}

const observedTimeField = 11

type summer struct {
	withoutObserved bool
	innerSum        [16]byte // A local one would be allocated for each part.
}

// sum adds up the hashes of a part's fields. Each depends on the field's place too, unless it is a key's.
func (s *summer) sum(encoded []byte, kind part) (sum xxh3.Uint128) {
	var place uint64
	_ = wire.EachField(encoded, func(f wire.Field) error { // pdata has just written it.
		if s.withoutObserved && kind == logRecord && f.Number == observedTimeField {
			return nil
		}
		hashed, inner, seed := f.Whole, opaque, uint64(f.Number)
		if int(f.Number) < len(innerParts[kind]) {
			inner = innerParts[kind][f.Number]
		}
		if inner != opaque {
			s.innerSum = s.sum(f.Content, inner).Bytes()
			hashed = s.innerSum[:]
		}
		if inner != keyValue {
			place++
			seed |= place << 32
		}
		hash := xxh3.Hash128Seed(hashed, seed)
		sum.Hi, sum.Lo = sum.Hi+hash.Hi, sum.Lo+hash.Lo
		return nil
	})
	return sum
}
