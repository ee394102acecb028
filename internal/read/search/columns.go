package search

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// columns names the columns of a table that give each part of a record. A name is empty if the table lacks it.
type columns struct {
	schema *arrow.Schema
	times  []role.TimeSource
	// sent have a record's own time or a span's start, right or wrong.
	// They may give the event time more finely than a timestamp does.
	sent, attributes []string

	signal, service, traceID, spanID    string
	body, level, severity               string
	spanName, spanEnd, parentID, status string
}

func columnsOf(schema *arrow.Schema) *columns {
	having := func(r role.Role) string { return first(role.Columns(schema, r)) }
	// A log's level and a span's status share a role, and a table of several signals has both.
	isLevel := func(name string) bool { return strings.Contains(name, "severity") }
	isStatus := func(name string) bool { return !isLevel(name) }
	return &columns{
		schema: schema, times: role.TimeSources(schema), attributes: AttributeColumns(schema),
		sent:   role.Columns(schema, role.RecordTime, role.SpanStart),
		signal: having(role.Signal), service: having(role.Service),
		traceID: having(role.TraceID), spanID: having(role.SpanID), parentID: having(role.ParentSpanID),
		body:     having(role.Body),
		spanName: having(role.SpanName), spanEnd: having(role.SpanEnd),
		level:    first(slices.DeleteFunc(role.Columns(schema, role.Status), isStatus)),
		status:   first(slices.DeleteFunc(role.Columns(schema, role.Status), isLevel)),
		severity: first(present(schema, "otel_severity_number", "severity_number", "severityNumber")),
	}
}

func first(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[0]
}

// present returns those of the names that a schema has.
func present(schema *arrow.Schema, names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !schema.HasField(name) })
}

// forTime names the columns that timesOf reads.
func (c *columns) forTime() []string {
	names := slices.Clone(c.sent)
	for _, source := range c.times {
		names = append(names, source.Columns()...)
	}
	return names
}

// timesOf returns a function that gives a row's event time, or zero if it has none.
func (c *columns) timesOf(batch arrow.RecordBatch) func(row int) time.Time {
	eventTime, sentTime := role.EventTimes(batch, c.times), c.sentTimesOf(batch)
	return func(row int) time.Time {
		t, _ := eventTime(row)
		if sent := sentTime(row); sent.UnixMicro() == t.UnixMicro() {
			return sent
		}
		return t
	}
}

func (c *columns) sentTimesOf(batch arrow.RecordBatch) func(row int) time.Time {
	var sent []arrow.Array
	for _, name := range c.sent {
		sent = append(sent, vector.Named(batch, name))
	}
	return func(row int) (t time.Time) {
		for i := 0; i < len(sent) && t.IsZero(); i++ {
			t = role.TimeAt(sent[i], row)
		}
		return t
	}
}

// durationsOf returns a function that gives how long a span took. It reads forTime and spanEnd.
// It goes by the start as it was sent, since a wrong clock has set the end too.
func (c *columns) durationsOf(batch arrow.RecordBatch) func(row int) time.Duration {
	eventTime, sentTime, ends := c.timesOf(batch), c.sentTimesOf(batch), vector.Named(batch, c.spanEnd)
	return func(row int) time.Duration {
		start := sentTime(row)
		if start.IsZero() {
			start = eventTime(row)
		}
		return max(role.TimeAt(ends, row).Sub(start), 0)
	}
}

// Times names the columns that give a row's event time, and returns the way to read it to the nanosecond.
func (t Table) Times() (reads []string, over func(arrow.RecordBatch) func(row int) time.Time) {
	c := columnsOf(t.Schema)
	return c.forTime(), c.timesOf
}

// texts copies strings out of a column. Rows that share a dictionary's entry share its copy.
type texts struct{ copies vector.Memo[string] }

// over returns a function that gives a cell, or "" for a null or a nil column.
func (t *texts) over(column arrow.Array) func(i int) string {
	return overCells(&t.copies, column, strings.Clone)
}

// overCells is Memo.Over for a column that may be nil or have nulls. Those give the zero value.
func overCells[T any](memo *vector.Memo[T], column arrow.Array, compute func(string) T) func(i int) T {
	cell := memo.Over(column, compute)
	return func(i int) (value T) {
		if column == nil || column.IsNull(i) {
			return value
		}
		return cell(i)
	}
}
