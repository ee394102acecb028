package waterfall

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// itemReader copies items out of batches.
type itemReader struct {
	records.Columns
	times      records.Field[time.Time]
	durations  records.Field[time.Duration]
	services   records.Field[string]
	severities records.Field[records.Severity]
	events     records.Field[[]records.Event]
	attributes records.Field[attribute.List] // zero unless they are wanted
	// finerTimes name the columns that a user has mapped a time to, which may be truer than the table's event time.
	finerTimes []string
}

func newItemReader(t records.Table, withAttributes bool) itemReader {
	r := itemReader{
		Columns: t.Column, times: t.Times(), durations: t.Durations(), services: t.Services(), events: t.Events(),
		severities: t.SeverityNumbers(),
	}
	if withAttributes {
		r.attributes = t.Attributes()
	}
	if !role.Has(t.Schema, role.RecordTime, role.SpanStart) {
		r.finerTimes = role.Columns(t.Schema, role.OtherTime)
	}
	return r
}

func (r itemReader) columns() []string {
	texts := []string{r.SpanMark, r.SpanID, r.ParentID, r.SpanName, r.Body, r.Status, r.Level, r.StatusMessage}
	return slices.Concat(texts, r.services.Columns, r.events.Columns, r.durations.Columns, r.attributes.Columns,
		r.severities.Columns, r.finerTimes)
}

func (r itemReader) over(batch arrow.RecordBatch) func(row int) Item {
	timeOf, durationOf, eventsOf := r.times.Over(batch), r.durations.Over(batch), r.events.Over(batch)
	serviceOf, severityOf := r.services.Over(batch), r.severities.Over(batch)
	attributesOf := func(int) attribute.List { return nil }
	if r.attributes.Over != nil {
		attributesOf = r.attributes.Over(batch)
	}
	return func(row int) Item {
		text := func(column string) string { return strings.Clone(vector.Text(vector.Named(batch, column), row)) }
		start, end := timeOf(row), role.TimeAt(vector.Named(batch, r.SpanEnd), row)
		if len(r.finerTimes) > 0 {
			start = cmp.Or(role.TimeAt(vector.Named(batch, r.finerTimes[0]), row), start)
		} else if !end.IsZero() {
			end = start.Add(durationOf(row))
		}
		// The schemas agree on a time only to the microsecond.
		return Item{
			IsSpan: text(r.SpanMark) != "", Start: start.Truncate(time.Microsecond),
			End:    end.Truncate(time.Microsecond),
			SpanID: text(r.SpanID), Parent: text(r.ParentID), Service: serviceOf(row),
			Text:    cmp.Or(text(r.SpanName), text(r.Body)),
			Status:  cmp.Or(text(r.Status), text(r.Level), severityOf(row).String()),
			Message: text(r.StatusMessage), Events: eventsOf(row),
			Attributes: attributesOf(row),
		}
	}
}
