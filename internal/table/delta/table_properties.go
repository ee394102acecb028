package delta

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultTombstoneAge is how long a removed file is remembered, unless the table says otherwise.
const DefaultTombstoneAge = 7 * 24 * time.Hour

// TombstoneAgeProperty is the table property that replaces DefaultTombstoneAge.
const TombstoneAgeProperty = "delta.deletedFileRetentionDuration"

// RemovedFileRetention returns how long the table's owner wants removed files kept, or zero if the table does not say.
func (s *Snapshot) RemovedFileRetention() time.Duration { return s.duration(TombstoneAgeProperty, 0) }

func (s *Snapshot) enabled(property string) bool {
	return strings.EqualFold(s.Metadata.Configuration[property], "true")
}

// AppendOnly reports whether the table forbids removing rows.
func (s *Snapshot) AppendOnly() bool { return s.enabled("delta.appendOnly") }

var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// duration reads a property such as "interval 30 days". What cannot be read
// counts as for ever, since these properties guard against deleting.
func (s *Snapshot) duration(property string, fallback time.Duration) time.Duration {
	const forever = 100 * 365 * 24 * time.Hour
	text := strings.ToLower(strings.TrimSpace(s.Metadata.Configuration[property]))
	words := strings.Fields(strings.TrimPrefix(text, "interval"))
	if len(words) == 0 {
		return fallback
	}
	var total time.Duration
	for pair := range slices.Chunk(words, 2) {
		n, err := strconv.ParseUint(pair[0], 10, 31)
		unit := intervalUnits[strings.TrimSuffix(pair[len(pair)-1], "s")]
		if err != nil || unit == 0 || time.Duration(n) > forever/unit {
			return forever
		}
		total = min(total+time.Duration(n)*unit, forever)
	}
	return total
}
