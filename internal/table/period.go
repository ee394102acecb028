package table

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Period is a span of event time, from Since up to but not including Until.
// A zero end is open.
type Period struct{ Since, Until time.Time }

// overlaps reports whether any moment from first to last lies in the period.
func (p Period) overlaps(first, last time.Time) bool {
	return (p.Since.IsZero() || !last.Before(p.Since)) && (p.Until.IsZero() || first.Before(p.Until))
}

func (p Period) overlapsDay(day vector.Day) bool {
	return p.overlaps(day.Start(), (day + 1).Start().Add(-time.Nanosecond))
}

// Within returns the files that may hold rows of a period, going by partitions and statistics.
func (s *Snapshot) Within(p Period) []File {
	sources := role.TimeSources(s.Schema)
	if p == (Period{}) || len(sources) == 0 {
		return s.Files
	}
	byEventDate := role.Has(Only(s.Schema, s.Partitions...), role.EventDate)
	return Select(s.Files, func(f File) bool {
		if byEventDate && f.Date != NoDay && !p.overlapsDay(f.Date) {
			return false
		}
		return p.mayOverlap(f.Stats(), sources)
	})
}

// mayOverlap looks at each column from which some of a file's rows may take their time.
func (p Period) mayOverlap(stats delta.Stats, sources []role.TimeSource) bool {
	for _, source := range sources {
		nulls, counted := statedLong(stats.NullCount[source.Name])
		if counted && stats.NumRecords != nil && nulls == *stats.NumRecords {
			continue
		}
		first, last, known := stats.TimeRange(source.Name)
		if source.Type.ID() == arrow.INT64 {
			least, hasLeast := statedLong(stats.MinValues[source.Name])
			greatest, hasGreatest := statedLong(stats.MaxValues[source.Name])
			first, last, known = time.Unix(0, least), time.Unix(0, greatest), hasLeast && hasGreatest
		}
		if !known || p.overlaps(first, last) {
			return true
		}
		if counted && nulls == 0 && source.OnlyWith == "" {
			return false // No row needs a later source.
		}
	}
	return false
}

func statedLong(value any) (int64, bool) {
	number, _ := value.(json.Number)
	n, err := number.Int64()
	return n, err == nil
}

// excludes returns a function that tells whether a row of the batch lies outside the period.
func (p Period) excludes(batch arrow.RecordBatch, sources []role.TimeSource) func(row int32) bool {
	times, guards := make([]arrow.Array, len(sources)), make([]arrow.Array, len(sources))
	for i, source := range sources {
		times[i] = vector.Named(batch, source.Name)
		guards[i] = vector.Named(batch, cmp.Or(source.OnlyWith, source.Name))
	}
	return func(row int32) bool {
		for i, source := range sources {
			n, isSet := vector.Int(times[i], int(row))
			if !isSet || guards[i].IsNull(int(row)) {
				continue
			}
			switch source.Type.ID() {
			case arrow.DATE32:
				return !p.overlapsDay(vector.Day(n))
			case arrow.TIMESTAMP:
				return !p.overlaps(time.UnixMicro(n), time.UnixMicro(n))
			default:
				return !p.overlaps(time.Unix(0, n), time.Unix(0, n))
			}
		}
		return true
	}
}
