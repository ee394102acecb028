package request

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// longestLead is more than any time zone is ahead. A time that is further ahead comes from a wrong clock.
const longestLead = 24 * time.Hour

var earliest = pcommon.NewTimestampFromTime(role.Earliest)

// Usable reports whether a time is set and fits a long.
func Usable(t pcommon.Timestamp) bool { return t > 0 && t <= math.MaxInt64 }

// Believable reports whether an event that was ingested at one time can have happened at another.
func Believable(t pcommon.Timestamp, ingested time.Time) bool {
	if t < earliest || !Usable(t) {
		return false
	}
	// A collector whose own clock has not been set is no judge of others.
	return int64(t/1000) <= ingested.UnixMicro()+longestLead.Microseconds() || ingested.Before(role.Earliest)
}

// sentTimes returns the times that may be the event time, the better one first. One that is missing is zero.
func (r *Record) sentTimes() [2]pcommon.Timestamp {
	if r.Signal == Logs {
		return [2]pcommon.Timestamp{r.Timestamp, r.Log.ObservedTimestamp()}
	}
	return [2]pcommon.Timestamp{r.Timestamp}
}

// EventMicros returns the event time: the record's own, else a log's observed time, else the ingest time.
// A time that is not Believable counts as missing.
func (r *Record) EventMicros() int64 {
	if Believable(r.Timestamp, r.Time) {
		return int64(r.Timestamp / 1000)
	}
	if observed := r.sentTimes()[1]; Believable(observed, r.Time) {
		return int64(observed / 1000)
	}
	return r.Time.UnixMicro()
}

// HasWrongTime reports whether EventMicros has passed over a time that was sent.
func (r *Record) HasWrongTime() bool {
	for _, t := range r.sentTimes() {
		if t != 0 {
			return !Believable(t, r.Time)
		}
	}
	return false
}
