package role

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Earliest is the first time that a writer believes. One before it is in the wrong unit, or counts from a boot.
var Earliest = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// TimeSource is a column that may give a row's event time.
type TimeSource struct {
	arrow.Field
	// OnlyWith, if set, names a column that must have a value in the row too.
	OnlyWith string
	// Date, if set, names the EventDate of a column that holds a time as it was sent, right or wrong. The date shows
	// whether the writer believed it: it did not if the time is of another day, and is later or before Earliest.
	Date string
}

// Columns names those that the source reads. Some may be empty.
func (s TimeSource) Columns() []string { return []string{s.Name, s.OnlyWith, s.Date} }

// TimeSources returns the columns that give a row's event time: the first that has a value does.
// If that is a date, the time is known only to the day.
func TimeSources(schema *arrow.Schema) []TimeSource {
	roles := []Role{EventTime, EventDate}
	if !Has(schema, EventTime) && Has(schema, RecordTime, SpanStart) {
		roles = []Role{RecordTime, SpanStart, ObservedTime, IngestTime, EventDate}
	}
	marks, dates := Columns(schema, SpanMark), Columns(schema, EventDate)
	var sources []TimeSource
	for _, name := range Columns(schema, roles...) {
		source := TimeSource{Field: schema.Field(schema.FieldIndices(name)[0])}
		r := Of(source.Field)
		if r == EventTime && Origin(source.Field) == "" {
			return []TimeSource{source} // It is no copy of a field, so its writer has chosen it.
		}
		if r != IngestTime && r != EventDate && len(dates) > 0 {
			source.Date = dates[0]
		}
		if r == SpanStart {
			if len(marks) == 0 {
				continue
			}
			source.OnlyWith = marks[0]
		}
		sources = append(sources, source)
	}
	return sources
}

// EventTimes returns a function that gives the first and last moment that can be the event time of a batch's row.
// They differ if it is known only to the day, and are zero if it has none.
func EventTimes(batch arrow.RecordBatch, sources []TimeSource) func(row int) (first, last time.Time) {
	type columns struct{ times, guards, dates arrow.Array }
	each := make([]columns, len(sources))
	for i, s := range sources {
		each[i] = columns{vector.Named(batch, s.Name), vector.Named(batch, s.OnlyWith), vector.Named(batch, s.Date)}
	}
	return func(row int) (first, last time.Time) {
		for _, c := range each {
			t := TimeAt(c.times, row)
			if t.IsZero() || c.guards != nil && c.guards.IsNull(row) || !wasBelieved(t, c.dates, row) {
				continue
			}
			if c.times.DataType().ID() == arrow.DATE32 {
				return t, t.Add(24*time.Hour - time.Nanosecond)
			}
			return t, t
		}
		return first, last
	}
}

func wasBelieved(t time.Time, dates arrow.Array, row int) bool {
	date, isDated := vector.Int(dates, row)
	if !isDated {
		return true
	}
	day := vector.DayOf(t)
	return day == vector.Day(date) || day < vector.Day(date) && !t.Before(Earliest)
}

// TimeAt returns a cell that is a timestamp, a date or a long of Unix nanoseconds. It is zero for a null.
func TimeAt(column arrow.Array, row int) time.Time {
	n, isSet := vector.Int(column, row)
	if !isSet {
		return time.Time{}
	}
	switch column.DataType().ID() {
	case arrow.TIMESTAMP:
		return time.UnixMicro(n).UTC()
	case arrow.DATE32:
		return vector.Day(n).Start()
	}
	return time.Unix(0, n).UTC()
}
