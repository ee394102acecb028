package records

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Part is a file's rows of some period.
type Part struct {
	table.File
	period table.Period
	// No row is earlier than First, or later than Last.
	First, Last time.Time
	// number is the file's place in the order of writing, which settles the order of records of the same time.
	number int
}

// endOfTime stands for a bound that is not known. The zero time does so at the other end.
var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// partsWithin returns a part for each file that may hold rows of a period.
func (t Table) partsWithin(period table.Period) (parts []Part) {
	timesOf := t.timesOfFiles()
	during := t.During(period)
	for i, f := range t.Files {
		if f.Fault == nil && t.MayMatch(f, during) {
			first, last := timesOf(f)
			parts = append(parts, Part{f, period, first, last, i})
		}
	}
	return parts
}

// TimesOf returns times that none of a file's rows is before, and after.
func (t Table) TimesOf(f table.File) (first, last time.Time) { return t.timesOfFiles()(f) }

func (t Table) timesOfFiles() func(table.File) (first, last time.Time) {
	sources := role.TimeSources(t.Schema)
	byEventDate := role.Has(table.Only(t.Schema, t.Partitions...), role.EventDate)
	return func(f table.File) (first, last time.Time) {
		var day table.Period
		if byEventDate && f.Date != table.NoDay {
			day = table.Period{Since: f.Date.Start(), Until: (f.Date + 1).Start()}
		}
		first, last = timeBounds(f.Stats(), sources, day)
		if day != (table.Period{}) && last.Equal(endOfTime) {
			return day.Since, day.Until
		}
		return first, last
	}
}

// OldestParts returns a part for each file that may hold rows of a period, in the order of their earliest times.
func (t Table) OldestParts(period table.Period) []Part {
	parts := t.partsWithin(period)
	slices.SortStableFunc(parts, func(a, b Part) int { return a.First.Compare(b.First) })
	return parts
}

// FilesOf also returns the place of each file among the parts, by its key.
func FilesOf(parts []Part) (files []table.File, byKey map[string]int) {
	for _, p := range parts {
		files = append(files, p.File)
	}
	return files, table.PlacesOf(files)
}

// timeBounds covers each column from which some of a file's rows may take their time.
// The day is that of their event date, or zero if they have no one date.
func timeBounds(stats delta.Stats, sources []role.TimeSource, day table.Period) (first, last time.Time) {
	first = endOfTime
	for _, source := range sources {
		nulls, counted := statedLong(stats.NullCount[source.Name])
		if counted && stats.NumRecords != nil && nulls == *stats.NumRecords {
			continue
		}
		from, to, known := statedTimes(stats, source)
		if !known {
			break
		}
		first, last = Earlier(first, from), Later(last, to)
		allBelieved := source.Date == "" || !from.Before(role.Earliest) && to.Before(day.Until)
		if counted && nulls == 0 && source.OnlyWith == "" && allBelieved {
			return first, last // No row needs a later source.
		}
	}
	return time.Time{}, endOfTime
}

func statedTimes(stats delta.Stats, source role.TimeSource) (from, to time.Time, known bool) {
	if source.Type.ID() != arrow.INT64 {
		return stats.TimeRange(source.Name)
	}
	least, hasLeast := statedLong(stats.MinValues[source.Name])
	greatest, hasGreatest := statedLong(stats.MaxValues[source.Name])
	return time.Unix(0, least), time.Unix(0, greatest), hasLeast && hasGreatest
}

func statedLong(value any) (int64, bool) {
	number, _ := value.(json.Number)
	n, err := number.Int64()
	return n, err == nil
}

// Earlier is min for times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later is max for times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
