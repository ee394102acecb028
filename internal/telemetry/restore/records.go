package restore

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// signals holds, for each signal, a column that is set in all its rows and in no others, and a function
// that sets all but the attributes of a new record. That function must read values in the order of the
// columns, since their type letters were written in that order.
var signals = [...]struct {
	mark string
	fill func(*Rebuilder, *request.Record, *decoder)
}{
	request.Logs:    {"severity_number", (*Rebuilder).fillLog},
	request.Metrics: {"instrument", (*Rebuilder).fillPoint},
	request.Traces:  {"span_kind", (*Rebuilder).fillSpan},
}

// MayHold reports whether a table with the otel schema has the columns of a signal.
func MayHold(schema *arrow.Schema, signal request.Signal) bool {
	return schema.HasField("otel_" + signals[signal].mark)
}

func (b *Rebuilder) time(name string) pcommon.Timestamp { return pcommon.Timestamp(b.long(name)) }

// double passes a cell to set, unless it is null.
func (b *Rebuilder) double(name string, set func(float64)) {
	if column, ok := b.columns[name].(*array.Float64); ok && column.IsValid(b.row) {
		set(column.Value(b.row))
	}
}

func (b *Rebuilder) each(name string, visit func(items arrow.Array, at int)) {
	if list, ok := b.columns[name].(*array.List); ok && list.IsValid(b.row) {
		for at, end := list.ValueOffsets(b.row); at < end; at++ {
			b.Bytes += 8 + len(vector.Text(list.ListValues(), int(at)))
			visit(list.ListValues(), int(at))
		}
	}
}

func (b *Rebuilder) counts(name string, into pcommon.UInt64Slice) {
	b.each(name, func(items arrow.Array, at int) {
		n, _ := vector.Int(items, at)
		into.Append(uint64(n))
	})
}

func (b *Rebuilder) doubles(name string) (values []float64) {
	b.each(name, func(items arrow.Array, at int) {
		value, _ := vector.Value(items, at).(float64)
		values = append(values, value)
	})
	return values
}

func (b *Rebuilder) items(name string, d *decoder, visit func(item)) {
	b.each(name, func(items arrow.Array, at int) { visit(d.item(vector.Text(items, at))) })
}

func (b *Rebuilder) fillLog(into *request.Record, d *decoder) {
	log := into.Log
	log.SetDroppedAttributesCount(d.dropped.Attributes)
	log.SetTimestamp(b.time("time_unix_nano"))
	log.SetObservedTimestamp(b.time("observed_time_unit_nano"))
	log.SetSeverityText(b.text("severity_text"))
	log.SetSeverityNumber(plog.SeverityNumber(b.long("severity_number")))
	log.SetTraceID(d.traceID(b.view("trace_id")))
	log.SetSpanID(d.spanID(b.view("span_id")))
	log.SetFlags(plog.LogRecordFlags(b.long("flags")))
	log.SetEventName(b.text("event_name"))
	if b.has("body") {
		b.Bytes += len(b.view("body"))
		d.value(log.Body(), b.view("body"))
	}
}

func (b *Rebuilder) fillSpan(into *request.Record, d *decoder) {
	span := into.Span
	span.SetDroppedAttributesCount(d.dropped.Attributes)
	span.SetDroppedEventsCount(d.dropped.Events)
	span.SetDroppedLinksCount(d.dropped.Links)
	span.SetStartTimestamp(b.time("start_time_unix_nano"))
	span.SetEndTimestamp(b.time("end_time_unix_nano"))
	span.SetName(b.text("span_name"))
	span.SetKind(enum[ptrace.SpanKind](b.view("span_kind")))
	span.SetSpanID(d.spanID(b.view("span_id")))
	span.SetParentSpanID(d.spanID(b.view("parent_span_id")))
	span.SetTraceID(d.traceID(b.view("trace_id")))
	span.TraceState().FromRaw(b.text("trace_state"))
	span.Status().SetCode(enum[ptrace.StatusCode](b.view("status_code")))
	span.Status().SetMessage(b.text("status_message"))
	span.SetFlags(uint32(b.long("flags")))
	b.items("events", d, func(it item) {
		event := span.Events().AppendEmpty()
		event.SetName(it.Name)
		event.SetTimestamp(pcommon.Timestamp(it.TimeUnixNano))
		d.object(event.Attributes(), it.Attributes)
	})
	b.items("links", d, func(it item) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(d.traceID(it.TraceID))
		link.SetSpanID(d.spanID(it.SpanID))
		link.TraceState().FromRaw(it.TraceState)
		link.SetFlags(it.Flags)
		d.object(link.Attributes(), it.Attributes)
	})
}

type settablePoint interface {
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

type settableDistribution interface {
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
}

func (b *Rebuilder) fillPoint(into *request.Record, d *decoder) {
	prefix := rows.InstrumentName(into.Instrument) + "_"
	point := into.Point().(settablePoint)
	point.SetTimestamp(b.time("time_unix_nano"))
	point.SetStartTimestamp(b.time("start_time_unix_nano"))
	point.SetFlags(pmetric.DataPointFlags(b.long(prefix + "flags")))
	if p, ok := point.(settableDistribution); ok {
		p.SetCount(uint64(b.long(prefix + "count")))
		b.double(prefix+"sum", p.SetSum)
		b.double(prefix+"min", p.SetMin)
		b.double(prefix+"max", p.SetMax)
	}
	switch p := point.(type) {
	case pmetric.NumberDataPoint:
		b.double(prefix+"value", func(value float64) {
			p.SetDoubleValue(value)
			if d.next() == rows.IntLetter {
				p.SetIntValue(int64(value))
			}
		})
	case pmetric.HistogramDataPoint:
		b.counts(prefix+"bucket_counts", p.BucketCounts())
		p.ExplicitBounds().FromRaw(b.doubles(prefix + "explicit_bounds"))
	case pmetric.ExponentialHistogramDataPoint:
		p.SetScale(int32(b.long(prefix + "scale")))
		p.SetZeroCount(uint64(b.long(prefix + "zero_count")))
		b.double(prefix+"zero_threshold", p.SetZeroThreshold)
		p.Positive().SetOffset(int32(b.long(prefix + "positive_offset")))
		p.Negative().SetOffset(int32(b.long(prefix + "negative_offset")))
		b.counts(prefix+"positive_bucket_counts", p.Positive().BucketCounts())
		b.counts(prefix+"negative_bucket_counts", p.Negative().BucketCounts())
	case pmetric.SummaryDataPoint:
		p.SetCount(uint64(b.long(prefix + "count")))
		b.double(prefix+"sum", p.SetSum)
		quantiles, values := b.doubles(prefix+"quantiles"), b.doubles(prefix+"values")
		for i := range min(len(quantiles), len(values)) {
			pair := p.QuantileValues().AppendEmpty()
			pair.SetQuantile(quantiles[i])
			pair.SetValue(values[i])
		}
	}
	if exemplars, ok := into.Exemplars(); ok {
		b.items("exemplars", d, func(it item) { fillExemplar(exemplars.AppendEmpty(), it, d) })
	}
}

func fillExemplar(e pmetric.Exemplar, it item, d *decoder) {
	e.SetTimestamp(pcommon.Timestamp(it.TimeUnixNano))
	e.SetTraceID(d.traceID(it.TraceID))
	e.SetSpanID(d.spanID(it.SpanID))
	value := pcommon.NewValueEmpty()
	d.json(value, tokens(string(it.Value)))
	switch value.Type() {
	case pcommon.ValueTypeInt:
		e.SetIntValue(value.Int())
	case pcommon.ValueTypeDouble:
		e.SetDoubleValue(value.Double())
	}
	d.object(e.FilteredAttributes(), it.Attributes)
}
