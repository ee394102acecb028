package table

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Period is a span of event time, from Since up to but not including Until.
// A zero end is open.
type Period struct{ Since, Until time.Time }

// overlaps reports whether any moment from first to last lies in the period.
func (p Period) overlaps(first, last time.Time) bool {
	return (p.Since.IsZero() || !last.Before(p.Since)) && (p.Until.IsZero() || first.Before(p.Until))
}

// Within returns the files that may hold rows of a period, going by partitions and statistics.
func (s *Snapshot) Within(p Period) []File {
	filter := s.During(p)
	return Select(s.Files, func(f File) bool { return s.MayMatch(f, filter) })
}

// During holds for the rows of a period. A row's time is that of the first source which it has.
// Any number of goroutines may test rows with it.
func (s *Snapshot) During(p Period) expr.Expr {
	sources := role.TimeSources(s.Schema)
	if p == (Period{}) || len(sources) == 0 {
		return nil
	}
	var columns []string
	for _, source := range sources {
		columns = append(columns, source.Columns()...)
	}
	return expr.And(expr.Hint(s.mayBeDuring(p, sources)),
		expr.Rows(columns, func(batch arrow.RecordBatch) expr.RowTest {
			timeOf := role.EventTimes(batch, sources)
			return func(row int) bool {
				first, last := timeOf(row)
				return !first.IsZero() && p.overlaps(first, last)
			}
		}))
}

// mayBeDuring holds for at least the rows of a period, in terms that statistics can answer.
func (s *Snapshot) mayBeDuring(p Period, sources []role.TimeSource) expr.Expr {
	filter := expr.Or()
	for _, source := range slices.Backward(sources) {
		if source.OnlyWith == "" {
			filter = expr.And(p.passesOver(source), filter)
		}
		filter = expr.Or(p.In(source.Field), filter)
	}
	for _, name := range role.Columns(Only(s.Schema, s.Partitions...), role.EventDate) {
		date, _ := s.field(name)
		// A date well inside the period settles it, and a file's statistics need not be parsed.
		filter = expr.And(expr.Or(p.In(date), expr.IsNull(name)), expr.Or(p.innerDays().In(date), filter))
	}
	return filter
}

// innerDays leaves out the period's first and last day.
func (p Period) innerDays() (inner Period) {
	if !p.Since.IsZero() {
		inner.Since = (vector.DayOf(p.Since) + 1).Start()
	}
	if !p.Until.IsZero() {
		inner.Until = vector.DayOf(p.Until).Start()
	}
	return inner
}

// passesOver holds for those rows of the period that a source gives no time.
func (p Period) passesOver(source role.TimeSource) expr.Expr {
	if source.Date == "" {
		return expr.IsNull(source.Name)
	}
	afterFirstDay := Period{Since: p.innerDays().Since}
	tooEarly := Period{Until: role.Earliest}
	return expr.Or(expr.IsNull(source.Name), tooEarly.In(source.Field), afterFirstDay.In(source.Field))
}

// In holds where a column's time lies in the period.
func (p Period) In(column arrow.Field) expr.Expr {
	value := func(t time.Time) any {
		switch column.Type.ID() {
		case arrow.DATE32:
			return vector.DayOf(t)
		case arrow.INT64:
			return int64(t.Sub(time.Unix(0, 0))) // Unlike UnixNano, this stops at the ends of its range.
		}
		return t
	}
	filter := expr.NotNull(column.Name)
	if !p.Since.IsZero() {
		filter = expr.And(filter, expr.Compare(column.Name, expr.GreaterOrEqual, value(p.Since)))
	}
	if !p.Until.IsZero() {
		filter = expr.And(filter, expr.Compare(column.Name, expr.LessOrEqual, value(p.Until.Add(-time.Nanosecond))))
	}
	return filter
}
