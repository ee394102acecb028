package rows_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A plain, slow conversion to the otel schema, written from the docs and sharing no code with the real one.

type row = map[string]any

func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return valid(s)
}

func typed(v pcommon.Value) any {
	switch v.Type() {
	case pcommon.ValueTypeMap:
		return typedMap(v.Map())
	case pcommon.ValueTypeSlice:
		items := []any{}
		for _, item := range v.Slice().All() {
			items = append(items, typed(item))
		}
		return items
	case pcommon.ValueTypeBytes:
		return base64.StdEncoding.EncodeToString(v.Bytes().AsRaw())
	case pcommon.ValueTypeStr:
		return valid(v.Str())
	case pcommon.ValueTypeDouble:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return v.AsString()
		}
	}
	return v.AsRaw()
}

func typedMap(m pcommon.Map) row {
	members := row{}
	for key, v := range m.All() {
		members[valid(key)] = typed(v)
	}
	return members
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func text(v pcommon.Value) string {
	if v.Type() == pcommon.ValueTypeMap || v.Type() == pcommon.ValueTypeSlice {
		return asJSON(typed(v))
	}
	return valid(v.AsString())
}

func textMap(m pcommon.Map) row {
	members := row{}
	for key, v := range m.All() {
		members[valid(key)] = text(v)
	}
	return members
}

func nanos(t pcommon.Timestamp) any {
	if t == 0 || t >= 1<<63 {
		return nil
	}
	return int64(t)
}

func count(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

func list[T any](items []T, convert func(T) any) []any {
	converted := []any{}
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func counts(s pcommon.UInt64Slice) []any {
	return list(s.AsRaw(), func(n uint64) any { return count(n) })
}

func optional(has bool, value float64) any {
	if !has {
		return nil
	}
	return value
}

func name(e fmt.Stringer) string {
	if e.String() == "" {
		return fmt.Sprintf("%d", e)
	}
	return e.String()
}

func reference(r *request.Record) row {
	own := map[request.Signal]func(*request.Record) row{
		request.Logs: referenceLog, request.Traces: referenceSpan, request.Metrics: referencePoint,
	}[r.Signal](r)
	event := r.Time
	for _, t := range []any{own["observed_time_unit_nano"], nanos(r.Timestamp)} {
		n, _ := t.(int64)
		if sent := time.Unix(0, n).UTC(); sent.Year() >= 2000 && sent.Before(r.Time.AddDate(0, 0, 1)) {
			event = sent.Truncate(time.Microsecond)
		}
	}
	merged := textMap(r.Resource.Attributes())
	service, _ := merged["service.name"].(string)
	maps.Copy(merged, textMap(r.Scope.Attributes()))
	maps.Copy(merged, textMap(r.Attributes))
	maps.Copy(own, row{
		"timestamp": event, "date": vector.DayOf(event), "attributes": merged, "service_name": orNull(service),
		"scope_name": orNull(r.Scope.Name()), "scope_version": orNull(r.Scope.Version()),
	})
	all := row{
		"ingress_enqueued_date_time": r.Time, "message_id": r.ID.String(), "batch_id": r.Time.Format(time.DateOnly),
	}
	for column, value := range own {
		all["otel_"+column] = value
	}
	return all
}

func referenceLog(r *request.Record) row {
	log := r.Log
	own := row{
		"time_unix_nano": nanos(log.Timestamp()), "observed_time_unit_nano": nanos(log.ObservedTimestamp()),
		"severity_text": orNull(log.SeverityText()), "severity_number": int64(log.SeverityNumber()),
		"trace_id": orNull(log.TraceID().String()), "span_id": orNull(log.SpanID().String()),
		"flags": int64(log.Flags()), "event_name": orNull(log.EventName()),
	}
	if log.Body().Type() != pcommon.ValueTypeEmpty {
		own["body"] = text(log.Body())
	}
	return own
}

func referenceSpan(r *request.Record) row {
	span, events, links := r.Span, []any{}, []any{}
	for _, e := range span.Events().All() {
		events = append(events, asJSON(row{
			"name": valid(e.Name()), "timeUnixNano": strconv.FormatUint(uint64(e.Timestamp()), 10),
			"attributes": typedMap(e.Attributes()),
		}))
	}
	for _, l := range span.Links().All() {
		links = append(links, asJSON(row{
			"traceId": orNull(l.TraceID().String()), "spanId": orNull(l.SpanID().String()),
			"traceState": valid(l.TraceState().AsRaw()), "attributes": typedMap(l.Attributes()), "flags": l.Flags(),
		}))
	}
	return row{
		"start_time_unix_nano": nanos(span.StartTimestamp()), "end_time_unix_nano": nanos(span.EndTimestamp()),
		"span_name": orNull(span.Name()), "span_kind": name(span.Kind()),
		"span_id": orNull(span.SpanID().String()), "parent_span_id": orNull(span.ParentSpanID().String()),
		"trace_id": orNull(span.TraceID().String()), "trace_state": orNull(span.TraceState().AsRaw()),
		"status_code": name(span.Status().Code()), "status_message": orNull(span.Status().Message()),
		"flags": int64(span.Flags()), "events": events, "links": links,
	}
}

func referenceInstrument(r *request.Record) (string, row) {
	m := r.Metric
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		p := r.Histogram
		return "histogram", row{
			"count": count(p.Count()), "sum": optional(p.HasSum(), p.Sum()),
			"min": optional(p.HasMin(), p.Min()), "max": optional(p.HasMax(), p.Max()),
			"bucket_counts":           counts(p.BucketCounts()),
			"explicit_bounds":         list(p.ExplicitBounds().AsRaw(), func(f float64) any { return f }),
			"aggregation_temporality": name(m.Histogram().AggregationTemporality()),
		}
	case pmetric.MetricTypeExponentialHistogram:
		p := r.Exponential
		return "exponential_histogram", row{
			"count": count(p.Count()), "sum": optional(p.HasSum(), p.Sum()),
			"min": optional(p.HasMin(), p.Min()), "max": optional(p.HasMax(), p.Max()),
			"scale": int64(p.Scale()), "zero_count": count(p.ZeroCount()), "zero_threshold": p.ZeroThreshold(),
			"positive_offset": int64(p.Positive().Offset()), "negative_offset": int64(p.Negative().Offset()),
			"positive_bucket_counts":  counts(p.Positive().BucketCounts()),
			"negative_bucket_counts":  counts(p.Negative().BucketCounts()),
			"aggregation_temporality": name(m.ExponentialHistogram().AggregationTemporality()),
		}
	case pmetric.MetricTypeSummary:
		quantiles, values := []any{}, []any{}
		for _, q := range r.Summary.QuantileValues().All() {
			quantiles, values = append(quantiles, q.Quantile()), append(values, q.Value())
		}
		return "summary", row{
			"count": count(r.Summary.Count()), "sum": r.Summary.Sum(), "quantiles": quantiles, "values": values,
		}
	}
	value := optional(r.Number.ValueType() == pmetric.NumberDataPointValueTypeDouble, r.Number.DoubleValue())
	if r.Number.ValueType() == pmetric.NumberDataPointValueTypeInt {
		value = float64(r.Number.IntValue())
	}
	if r.Metric.Type() == pmetric.MetricTypeGauge {
		return "gauge", row{"value": value}
	}
	return "sum", row{
		"value": value, "is_monotonic": m.Sum().IsMonotonic(),
		"aggregation_temporality": name(m.Sum().AggregationTemporality()),
	}
}

func referencePoint(r *request.Record) row {
	instrument, own := referenceInstrument(r)
	all := row{
		"time_unix_nano": nanos(r.Timestamp), "start_time_unix_nano": nanos(r.Start),
		"instrument": instrument, instrument + "_flags": int64(r.PointFlags),
		"name": orNull(r.Metric.Name()), "unit": orNull(r.Metric.Unit()), "description": orNull(r.Metric.Description()),
	}
	for column, value := range own {
		all[instrument+"_"+column] = value
	}
	if exemplars, ok := r.Exemplars(); ok {
		spelled := []any{}
		for _, e := range exemplars.All() {
			value := map[pmetric.ExemplarValueType]any{
				pmetric.ExemplarValueTypeInt:    e.IntValue(),
				pmetric.ExemplarValueTypeDouble: typed(pcommon.NewValueDouble(e.DoubleValue())),
			}[e.ValueType()]
			spelled = append(spelled, asJSON(row{
				"timeUnixNano": strconv.FormatUint(uint64(e.Timestamp()), 10), "value": value,
				"traceId": orNull(e.TraceID().String()), "spanId": orNull(e.SpanID().String()),
				"attributes": typedMap(e.FilteredAttributes()),
			}))
		}
		all["exemplars"] = spelled
	}
	return all
}

// canonical gives equal values one spelling: JSON text is parsed, and null columns are left out.
func canonical(value any) any {
	switch v := value.(type) {
	case string:
		decoder := json.NewDecoder(strings.NewReader(v))
		decoder.UseNumber()
		var parsed any
		if strings.IndexAny(v, "[{") == 0 && decoder.Decode(&parsed) == nil {
			return asJSON(parsed)
		}
		return strings.Clone(v)
	case float64:
		return math.Float64bits(v)
	case time.Time:
		return v.UTC().String()
	case []any:
		return list(v, canonical)
	case row:
		members := row{}
		for key, member := range v {
			if member != nil && !strings.HasPrefix(key, "otel_restore") {
				members[strings.Clone(key)] = canonical(member)
			}
		}
		return members
	}
	return value
}
