package rows

import (
	"encoding/hex"
	"math"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// These set a cell by the rules that hold in every schema.

func (r *Row) setNanos(c *vector.Column, t pcommon.Timestamp) {
	if request.Usable(t) {
		c.SetLong(int64(t))
	} else if t != 0 {
		r.text.lossy = true
	}
}

func (r *Row) saturate(count uint64) int64 {
	r.text.lossy = r.text.lossy || count > math.MaxInt64
	return int64(min(count, math.MaxInt64))
}

func (r *Row) setID(c *vector.Column, id []byte) {
	if !allZero(id) {
		r.text.buffer = hex.AppendEncode(r.text.buffer[:0], id)
		c.SetBytes(r.text.buffer)
	}
}

func (r *Row) setTraceID(c *vector.Column, id pcommon.TraceID) { r.setID(c, id[:]) }
func (r *Row) setSpanID(c *vector.Column, id pcommon.SpanID)   { r.setID(c, id[:]) }

// setBuffer sets text that was appended to r.scratch().
func (r *Row) setBuffer(c *vector.Column, b []byte) {
	r.text.buffer = b
	c.SetBytes(b)
}

func (r *Row) scratch() []byte { return r.text.buffer[:0] }

func fillBody(r *Row, c *vector.Column) {
	if body := r.Log.Body(); body.Type() != pcommon.ValueTypeEmpty {
		c.SetInt(r.text.intern(&c.Dictionary, body))
	}
}

func fillEventTime(r *Row, c *vector.Column) { c.SetLong(r.EventMicros()) }

func fillNumber(r *Row, c *vector.Column) {
	switch r.Number.ValueType() {
	case pmetric.NumberDataPointValueTypeInt:
		value, exact := exactDouble(r.Number.IntValue())
		r.text.types, r.text.lossy = append(r.text.types, IntLetter), r.text.lossy || !exact
		c.SetDouble(value)
	case pmetric.NumberDataPointValueTypeDouble:
		r.text.types = append(r.text.types, DoubleLetter)
		c.SetDouble(r.Number.DoubleValue())
	}
}

func exactDouble(n int64) (float64, bool) {
	f := float64(n)
	return f, f < 1<<63 && int64(f) == n
}

func setOptional(c *vector.Column, has bool, value float64) {
	if has {
		c.SetDouble(value)
	}
}

func (r *Row) setCounts(c *vector.Column, counts pcommon.UInt64Slice) {
	c.Open()
	for i := range counts.Len() {
		c.Items.SetLong(r.saturate(counts.At(i)))
		c.EndItem()
	}
}

func setDoubles(c *vector.Column, n int, at func(int) float64) {
	c.Open()
	for i := range n {
		c.Items.SetDouble(at(i))
		c.EndItem()
	}
}

// enumName is a value's name as pdata prints it, or its digits if it has none yet.
func enumName[E interface {
	~int32
	String() string
}](e E) string {
	if name := e.String(); name != "" {
		return name
	}
	return strconv.Itoa(int(e))
}

// InstrumentName spells a metric's type as the tables do.
func InstrumentName(instrument pmetric.MetricType) string {
	return [instruments]string{"", "gauge", "sum", "histogram", "exponential_histogram", "summary"}[instrument]
}

// Last returns the last value of a key, since that is the one that wins.
func Last(m pcommon.Map, key string) (value pcommon.Value, found bool) {
	for k, v := range m.All() {
		if k == key {
			value, found = v, true
		}
	}
	return value, found
}

// resourceText sets the text of the first of these resource attributes that has any.
func (r *Row) resourceText(c *vector.Column, keys ...string) bool {
	for _, key := range keys {
		if v, ok := Last(r.Resource.Attributes(), key); ok {
			if r.text.buffer = r.text.text(r.scratch(), v); len(r.text.buffer) > 0 {
				c.SetBytes(r.text.buffer)
				return true
			}
		}
	}
	return false
}

func (r *Row) appendEvent(b []byte, event ptrace.SpanEvent) []byte {
	r.text.lossy = r.text.lossy || event.DroppedAttributesCount() > 0
	b = r.text.quote(append(b, `{"name":`...), event.Name())
	b = strconv.AppendUint(append(b, `,"timeUnixNano":"`...), uint64(event.Timestamp()), 10)
	return append(r.text.object(append(b, `","attributes":`...), event.Attributes(), nil), '}')
}

// linkKeys spells the three keys of a link that differ between schemas.
type linkKeys [3]string

func (r *Row) appendLink(b []byte, link ptrace.SpanLink, keys linkKeys) []byte {
	r.text.lossy = r.text.lossy || link.DroppedAttributesCount() > 0
	traceID, spanID := link.TraceID(), link.SpanID()
	b = quoteID(append(quoteID(append(b, keys[0]...), traceID[:]), keys[1]...), spanID[:])
	b = r.text.quote(append(b, keys[2]...), link.TraceState().AsRaw())
	b = r.text.object(append(b, `,"attributes":`...), link.Attributes(), nil)
	return append(strconv.AppendUint(append(b, `,"flags":`...), uint64(link.Flags()), 10), '}')
}

func (r *Row) appendExemplar(b []byte, e pmetric.Exemplar) []byte {
	b = append(strconv.AppendUint(append(b, `{"timeUnixNano":"`...), uint64(e.Timestamp()), 10), `","value":`...)
	letter := byte(EmptyLetter)
	switch e.ValueType() {
	case pmetric.ExemplarValueTypeInt:
		letter, b = IntLetter, strconv.AppendInt(b, e.IntValue(), 10)
	case pmetric.ExemplarValueTypeDouble:
		letter, b = DoubleLetter, r.text.number(b, e.DoubleValue())
	default:
		b = append(b, "null"...)
	}
	r.text.types = append(r.text.types, letter)
	traceID, spanID := e.TraceID(), e.SpanID()
	b = quoteID(append(quoteID(append(b, `,"traceId":`...), traceID[:]), `,"spanId":`...), spanID[:])
	return append(r.text.object(append(b, `,"attributes":`...), e.FilteredAttributes(), nil), '}')
}

// setTexts sets a list of n texts.
func (r *Row) setTexts(c *vector.Column, n int, appendAt func(b []byte, i int) []byte) {
	c.Open()
	for i := range n {
		r.setBuffer(c.Items, appendAt(r.scratch(), i))
		c.EndItem()
	}
}

// array spells n items as one JSON array.
func (r *Row) array(n int, appendAt func(b []byte, i int) []byte) []byte {
	b := append(r.scratch(), '[')
	for i := range n {
		b = appendAt(comma(b), i)
	}
	r.text.buffer = append(b, ']')
	return r.text.buffer
}
