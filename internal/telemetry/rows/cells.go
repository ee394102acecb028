package rows

import (
	"math"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// The functions in this file set cells by the rules that hold in every schema.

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

func setTraceID(c *vector.Column, id pcommon.TraceID) {
	if !id.IsEmpty() {
		c.SetInt(c.Dictionary.AddHex(id[:]))
	}
}

func setSpanID(c *vector.Column, id pcommon.SpanID) {
	if !id.IsEmpty() {
		c.SetInt(c.Dictionary.AddHex(id[:]))
	}
}

// scratch returns the row's buffer, empty. Whoever appends to it stores the result back, to keep its capacity.
func (r *Row) scratch() []byte { return r.text.buffer[:0] }

// setText sets text that was appended to r.scratch().
func (r *Row) setText(c *vector.Column, b []byte) {
	r.text.buffer = b
	c.SetBytes(b)
}

func (r *Row) setObject(c *vector.Column, m pcommon.Map, omit func(key string) bool) {
	r.setText(c, r.text.object(r.scratch(), m, omit))
}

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
		r.text.types = append(r.text.types, IntLetter)
		r.text.lossy = r.text.lossy || !exact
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

func setDoubles[T any, S request.List[T]](c *vector.Column, items S, value func(T) float64) {
	c.Open()
	for i := range items.Len() {
		c.Items.SetDouble(value(items.At(i)))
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

// InstrumentName returns the name that the tables give a metric's type.
func InstrumentName(instrument pmetric.MetricType) string {
	return [instruments]string{"", "gauge", "sum", "histogram", "exponential_histogram", "summary"}[instrument]
}

// InstrumentNamed is the reverse of InstrumentName. For an unknown name it returns the summary type.
func InstrumentNamed(name string) pmetric.MetricType {
	instrument := pmetric.MetricTypeGauge
	for instrument < pmetric.MetricTypeSummary && InstrumentName(instrument) != name {
		instrument++
	}
	return instrument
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
			r.text.buffer = r.text.text(r.scratch(), v)
			if len(r.text.buffer) > 0 {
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

var (
	camelCaseLink = linkAppender(`{"traceId":`, `,"spanId":`, `,"traceState":`)
	snakeCaseLink = linkAppender(`{"trace_id":`, `,"span_id":`, `,"trace_state":`)
)

// linkAppender takes the three keys of a link that differ between schemas.
func linkAppender(traceKey, spanKey, stateKey string) appender[ptrace.SpanLink] {
	return func(r *Row, b []byte, link ptrace.SpanLink) []byte {
		r.text.lossy = r.text.lossy || link.DroppedAttributesCount() > 0
		traceID, spanID := link.TraceID(), link.SpanID()
		b = quoteID(append(b, traceKey...), traceID[:])
		b = quoteID(append(b, spanKey...), spanID[:])
		b = r.text.quote(append(b, stateKey...), link.TraceState().AsRaw())
		b = r.text.object(append(b, `,"attributes":`...), link.Attributes(), nil)
		return append(strconv.AppendUint(append(b, `,"flags":`...), uint64(link.Flags()), 10), '}')
	}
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
	b = quoteID(append(b, `,"traceId":`...), traceID[:])
	b = quoteID(append(b, `,"spanId":`...), spanID[:])
	return append(r.text.object(append(b, `,"attributes":`...), e.FilteredAttributes(), nil), '}')
}

// appender appends an item's JSON to b.
type appender[T any] func(r *Row, b []byte, item T) []byte

// setTexts sets a list that has the JSON of each item.
func setTexts[T any, S request.List[T]](r *Row, c *vector.Column, items S, appendItem appender[T]) {
	c.Open()
	for i := range items.Len() {
		r.setText(c.Items, appendItem(r, r.scratch(), items.At(i)))
		c.EndItem()
	}
}

// jsonArray returns the items as one JSON array, in the row's buffer.
func jsonArray[T any, S request.List[T]](r *Row, items S, appendItem appender[T]) Value {
	b := append(r.scratch(), '[')
	for i := range items.Len() {
		b = appendItem(r, comma(b), items.At(i))
	}
	return r.borrowed(JSON, append(b, ']'))
}
