package delta

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Stats are a file's statistics, as the log holds them. Numbers are json.Number.
type Stats struct {
	NumRecords *int64         `json:"numRecords"`
	MinValues  map[string]any `json:"minValues"`
	MaxValues  map[string]any `json:"maxValues"`
	NullCount  map[string]any `json:"nullCount"`
}

const (
	longestBound = 48 // bytes; ids and UUIDs fit whole
	boundTime    = "2006-01-02T15:04:05.000Z"
)

// EncodeStats gives the stats field of an add action.
func EncodeStats(file *datafile.Stats) string {
	stats := Stats{&file.Rows, map[string]any{}, map[string]any{}, map[string]any{}}
	for _, column := range file.Columns {
		if arrow.IsNested(column.Type.ID()) {
			continue
		}
		stats.NullCount[column.Name] = column.Nulls
		if least, greatest, ok := encodeBounds(&column); ok {
			stats.MinValues[column.Name], stats.MaxValues[column.Name] = least, greatest
		}
	}
	text, _ := json.Marshal(stats) // Bounds are finite.
	return string(text)
}

func encodeBounds(column *datafile.ColumnStats) (least, greatest any, ok bool) {
	least, greatest = column.Bounds()
	if least == nil {
		return nil, nil, false
	}
	fourDigitYears := func(from, to time.Time) bool { return from.Year() >= 1 && to.Year() <= 9999 }
	switch column.Type.ID() {
	case arrow.STRING:
		above, ok := roundUp(greatest.(string))
		return prefix(least.(string)), above, ok && utf8.ValidString(least.(string)) && utf8.ValidString(above)
	case arrow.TIMESTAMP:
		// Round up: a maximum below the true value hides rows.
		from := time.UnixMicro(least.(int64)).UTC()
		to := time.UnixMicro(greatest.(int64)).UTC().Add(999 * time.Microsecond)
		zoned := column.Type.(*arrow.TimestampType).TimeZone != ""
		return from.Format(boundTime), to.Format(boundTime), zoned && fourDigitYears(from, to)
	case arrow.DATE32:
		from, to := vector.Day(least.(int64)), vector.Day(greatest.(int64))
		return from.String(), to.String(), fourDigitYears(from.Start(), to.Start())
	}
	return least, greatest, true
}

func prefix(s string) string {
	end := min(len(s), longestBound)
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// roundUp returns a short string that is not below s, if there is one.
func roundUp(s string) (string, bool) {
	if len(s) <= longestBound {
		return s, true
	}
	for cut := prefix(s); cut != ""; {
		last, size := utf8.DecodeLastRuneInString(cut)
		cut = cut[:len(cut)-size]
		if utf8.ValidRune(last + 1) {
			return cut + string(last+1), true
		}
	}
	return "", false
}

// WithoutBounds returns a file's statistics with only their counts.
func WithoutBounds(text string) string {
	stats := ParseStats(text)
	if len(stats.MinValues)+len(stats.MaxValues) == 0 {
		return text
	}
	stats.MinValues, stats.MaxValues = map[string]any{}, map[string]any{}
	counts, _ := json.Marshal(stats) // It was JSON before.
	return string(counts)
}

// LiveRows returns the number of rows that are not deleted, if the statistics tell it. Deleted may be nil.
func LiveRows(statistics string, deleted *DeletionVector) (int64, bool) {
	var stats struct{ NumRecords *int64 }
	if json.Unmarshal([]byte(statistics), &stats) != nil || stats.NumRecords == nil {
		return 0, false
	}
	if deleted != nil {
		return *stats.NumRecords - deleted.Cardinality, true
	}
	return *stats.NumRecords, true
}

// TimeRange returns bounds of a timestamp column. The upper one is a millisecond
// late, since other engines cut it short.
func (s Stats) TimeRange(column string) (from, to time.Time, ok bool) {
	least, _ := s.MinValues[column].(string)
	greatest, _ := s.MaxValues[column].(string)
	from, fromErr := time.Parse(time.RFC3339Nano, least)
	to, toErr := time.Parse(time.RFC3339Nano, greatest)
	return from, to.Add(time.Millisecond), fromErr == nil && toErr == nil
}

// Faults lists where the statistics contradict what a file really holds.
func (s Stats) Faults(actual *datafile.Stats) (faults []string) {
	fault := func(format string, values ...any) { faults = append(faults, fmt.Sprintf(format, values...)) }
	if s.NumRecords != nil && *s.NumRecords != actual.Rows {
		fault("holds %d rows, but the log says %d", actual.Rows, *s.NumRecords)
	}
	for _, column := range actual.Columns {
		name := column.Name
		// Engines differ on what is null in a nested column. delta-rs counts empty lists.
		stated, ok := s.NullCount[name].(json.Number)
		if ok && !arrow.IsNested(column.Type.ID()) && stated.String() != fmt.Sprint(column.Nulls) {
			fault("column %s has %d nulls, but the log says %s", name, column.Nulls, stated)
		}
		if !s.covers(&column) {
			fault("column %s has values outside the log's range, %v to %v", name, s.MinValues[name], s.MaxValues[name])
		}
	}
	return faults
}

func (s Stats) covers(column *datafile.ColumnStats) bool {
	least, greatest := column.Bounds()
	from, to := s.MinValues[column.Name], s.MaxValues[column.Name]
	if least == nil || from == nil || to == nil {
		return true
	}
	low, high := fmt.Sprint(from), fmt.Sprint(to)
	switch column.Type.ID() {
	case arrow.STRING:
		return low <= least.(string) && (greatest.(string) <= high || strings.HasPrefix(greatest.(string), high))
	case arrow.TIMESTAMP:
		first, last, ok := s.TimeRange(column.Name)
		return !ok || first.UnixMicro() <= least.(int64) && greatest.(int64) <= last.UnixMicro()
	case arrow.DATE32:
		return low <= vector.Day(least.(int64)).String() && vector.Day(greatest.(int64)).String() <= high
	case arrow.FLOAT64:
		first, _ := json.Number(low).Float64()
		last, _ := json.Number(high).Float64()
		return first <= least.(float64) && greatest.(float64) <= last
	}
	first, _ := json.Number(low).Int64()
	last, _ := json.Number(high).Int64()
	return first <= least.(int64) && greatest.(int64) <= last
}
