package lake

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Period is a span of event time, from Since up to but not including Until.
// A zero end is open.
type Period struct{ Since, Until time.Time }

// Overlaps reports whether any moment from first to last lies in the period.
func (p Period) Overlaps(first, last time.Time) bool {
	return (p.Since.IsZero() || !last.Before(p.Since)) && (p.Until.IsZero() || first.Before(p.Until))
}

// TimeColumn returns the column that a period applies to: the event time if the table
// has it, else a date. It is empty if there is none.
func (t *Table) TimeColumn() string {
	for _, name := range []string{"otel_timestamp", "commit_ts", "hour", "event_time", "ingested_at", "day"} {
		if t.hasTime(name) {
			return name
		}
	}
	switch {
	case t.hasTime("timestamp") && t.Schema.HasField("deployment_environment"):
		return "timestamp"
	case t.hasTime("ts") && !t.Schema.HasField("start_time") && (t.Schema.HasField("severityNumber") || t.Schema.HasField("labels")):
		return "ts"
	case t.hasTime("start_time") && !t.Schema.HasField("ts") && t.Schema.HasField("parent_tid"):
		return "start_time"
	case t.hasTime(rows.DateColumn):
		return rows.DateColumn
	}
	return ""
}

func (t *Table) hasTime(name string) bool {
	fields, ok := t.Schema.FieldsByName(name)
	return ok && (fields[0].Type.ID() == arrow.TIMESTAMP || fields[0].Type.ID() == arrow.DATE32)
}

// Within returns the files that may hold rows of a period, going by partitions and statistics.
func (t *Table) Within(p Period) []File {
	if p == (Period{}) {
		return t.Files
	}
	column := t.TimeColumn()
	return slices.DeleteFunc(slices.Clone(t.Files), func(f File) bool {
		if day, err := vector.ParseDay(f.Partition(rows.DateColumn)); err == nil && !p.Overlaps(day.Start(), (day+1).Start().Add(-1)) {
			return true
		}
		first, last, known := f.ParseStats().TimeRange(column)
		return known && !p.Overlaps(first, last)
	})
}
