package archive

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// event is a log as the summaries see it. Its strings share the batch's memory.
type event struct {
	org, message, device, service, name string
	ingested, time                      int64 // Unix microseconds
	keys, values                        []string
	totals                              totals
}

// The summaries cannot do without the first columns, and use the others if they are there.
var (
	neededColumns = []string{
		rows.AttributesColumn, "message_id", rows.IngestTimeColumn, "otel_body", "otel_severity_number",
	}
	otherColumns = []string{
		"workspace_id", "device_id", "otel_service_name", "otel_event_name", rows.SignalColumn,
		"otel_timestamp", "otel_time_unix_nano", "otel_observed_time_unit_nano",
	}
)

const leastError = 17

func (e *event) attribute(key string) string {
	for i, k := range e.keys {
		if k == key {
			return e.values[i]
		}
	}
	return ""
}

func (e *event) source() string {
	return cmp.Or(e.attribute("k8s.pod.name"), e.attribute("host.name"), e.device, e.service)
}

func (e *event) hour() int64 { return e.time - e.time%3_600_000_000 }
func (e *event) day() int64  { return e.time / 86_400_000_000 }

// readEvents visits the logs among a batch's rows.
func readEvents(batch arrow.RecordBatch, live []int32, workspace string, visit func(*event) error) error {
	columns := map[string]arrow.Array{}
	for i, column := range batch.Columns() {
		columns[batch.ColumnName(i)] = column
	}
	attributes, _ := columns[rows.AttributesColumn].(*array.Map)
	var e event
	var values vector.LongTexts[*float64]
	for _, row := range live {
		text := func(name string) string { return vector.Text(columns[name], int(row)) }
		number := func(name string) int64 { n, _ := vector.Int(columns[name], int(row)); return n }
		if signal := text(rows.SignalColumn); signal != "" && signal != "logs" {
			continue
		}
		e.keys, e.values = e.keys[:0], e.values[:0]
		e.totals = totals{Count: 1, Bytes: int64(len(text("otel_body")))}
		if attributes != nil && attributes.IsValid(int(row)) {
			for at, end := attributes.ValueOffsets(int(row)); at < end; at++ {
				k, v := vector.Text(attributes.Keys(), int(at)), vector.Text(attributes.Items(), int(at))
				e.keys, e.values = append(e.keys, k), append(e.values, v)
				e.totals.Bytes += int64(len(k) + len(v))
			}
		}
		e.org = cmp.Or(text("workspace_id"), workspace)
		e.message, e.device = text("message_id"), text("device_id")
		e.service = cmp.Or(text("otel_service_name"), e.attribute("service.name"))
		e.name = cmp.Or(text("otel_event_name"), e.attribute("event.name"))
		e.ingested = number(rows.IngestTimeColumn)
		sent := func(name string) int64 {
			if request.Believable(pcommon.Timestamp(number(name)), time.UnixMicro(e.ingested)) {
				return number(name) / 1000
			}
			return 0
		}
		e.time = cmp.Or(
			number("otel_timestamp"), sent("otel_time_unix_nano"), sent("otel_observed_time_unit_nano"), e.ingested)
		e.totals.First, e.totals.Last = e.time, e.time
		if number("otel_severity_number") >= leastError {
			e.totals.Errors = 1
		}
		if e.name != "" {
			if value := values.Get(e.attribute("value"), parseFinite); value != nil {
				e.totals.Values, e.totals.Sum, e.totals.Min, e.totals.Max = 1, *value, *value, *value
			}
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}

// parseFinite returns nil unless a text is a finite number.
func parseFinite(text string) *float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}
