package records

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Times reads a record's event time to the nanosecond, or zero if it has none.
func (t Table) Times() Field[time.Time] {
	columns := slices.Clone(t.Column.sent)
	for _, source := range t.Column.times {
		columns = append(columns, source.Columns()...)
	}
	return Field[time.Time]{columns, func(batch arrow.RecordBatch) func(int) time.Time {
		eventTime, sentTime := role.EventTimes(batch, t.Column.times), t.sentTimesOf(batch)
		return func(row int) time.Time {
			at, _ := eventTime(row)
			if sent := sentTime(row); sent.UnixMicro() == at.UnixMicro() {
				return sent
			}
			return at
		}
	}}
}

// TimeBounds returns a function that gives two times between which some rows of a batch lie. It takes a fraction of
// what Times would for them. The bounds are as wide as can be unless one column of timestamps has every row's time.
func (t Table) TimeBounds(batch arrow.RecordBatch) func(rows []int32) (first, last time.Time) {
	var stamps *array.Timestamp
	if sources := t.Column.times; len(sources) == 1 && sources[0].OnlyWith == "" && sources[0].Date == "" {
		stamps, _ = vector.Named(batch, sources[0].Name).(*array.Timestamp)
	}
	if stamps == nil || stamps.NullN() > 0 {
		return func([]int32) (_, _ time.Time) { return time.Time{}, endOfTime }
	}
	micros := arrow.GetValues[int64](stamps.Data(), 1)
	return func(rows []int32) (_, _ time.Time) {
		least, greatest := micros[rows[0]], micros[rows[0]]
		for _, row := range rows {
			least, greatest = min(least, micros[row]), max(greatest, micros[row])
		}
		return time.UnixMicro(least), time.UnixMicro(greatest).Add(time.Microsecond - time.Nanosecond)
	}
}

func (t Table) sentTimesOf(batch arrow.RecordBatch) func(row int) time.Time {
	var sent []arrow.Array
	for _, name := range t.Column.sent {
		sent = append(sent, vector.Named(batch, name))
	}
	return func(row int) (at time.Time) {
		for i := 0; i < len(sent) && at.IsZero(); i++ {
			at = role.TimeAt(sent[i], row)
		}
		return at
	}
}

// Durations reads how long a span took. It goes by the start as it was sent, since a wrong clock has set the end too.
func (t Table) Durations() Field[time.Duration] {
	times := t.Times()
	over := func(batch arrow.RecordBatch) func(int) time.Duration {
		eventTime, sentTime, ends := times.Over(batch), t.sentTimesOf(batch), vector.Named(batch, t.Column.SpanEnd)
		return func(row int) time.Duration {
			start := sentTime(row)
			if start.IsZero() {
				start = eventTime(row)
			}
			return max(role.TimeAt(ends, row).Sub(start), 0)
		}
	}
	return Field[time.Duration]{append(times.Columns, t.Column.SpanEnd), over}
}

// LastsAtLeast holds for the spans that took so long.
func (t Table) LastsAtLeast(least time.Duration) expr.Expr {
	return expr.And(expr.NotNull(t.Column.SpanEnd), t.Durations().Where(func(d time.Duration) bool {
		return d >= least
	}))
}

// MayReach rules out the parts of the table in which no span starts or ends at a moment or later.
func (t Table) MayReach(moment time.Time) expr.Expr {
	names := []string{t.Column.SpanEnd}
	for _, source := range t.Column.times {
		names = append(names, source.Name)
	}
	var each []expr.Expr
	for _, column := range t.Only(names).Fields() {
		each = append(each, table.Period{Since: moment}.In(column))
	}
	return expr.Hint(expr.Or(each...))
}
