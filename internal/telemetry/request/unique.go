package request

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// recordUID is the attribute in which, by OpenTelemetry's conventions, a log carries an id of its own.
const recordUID = "log.record.uid"

// IsUnique reports whether new events cannot give this very request again, so that an identical one is a resend.
// That is so if a record has an id of its own, or a time finer than a millisecond, or if two records have
// different times that are not whole seconds.
//
// A loop can log one line twice within a millisecond, and a fleet can do the same things in the same seconds.
// So a request that has only such times proves nothing.
func (r *Request) IsUnique() bool {
	var record Record
	var earlier pcommon.Timestamp // of a record that was timed to the millisecond
	return !record.Walk(r, func() (goOn bool) {
		if record.hasOwnID() {
			return false
		}
		var millisecond pcommon.Timestamp
		for _, t := range record.sentTimes() {
			if !Believable(t, r.Time) {
				continue // Seconds in the place of nanoseconds would look fine.
			}
			whole, isWhole := wholeMillisecond(t)
			if !isWhole {
				return false
			}
			if millisecond == 0 && whole%pcommon.Timestamp(time.Second) != 0 {
				millisecond = whole
			}
		}
		if earlier == 0 {
			earlier = millisecond
		}
		return millisecond == 0 || millisecond == earlier
	})
}

func (r *Record) hasOwnID() bool {
	if r.Signal == Logs {
		uid, isSet := r.Attributes.Get(recordUID)
		return isSet && uid.Str() != ""
	}
	return r.Signal == Traces && !r.Span.SpanID().IsEmpty()
}

// wholeMillisecond returns the nearest one, and whether the time is no more than that. A sender that computes
// in doubles misses it slightly, since those hold today's nanoseconds only in steps of 256.
func wholeMillisecond(t pcommon.Timestamp) (pcommon.Timestamp, bool) {
	const millisecond, step = pcommon.Timestamp(time.Millisecond), 256
	whole := (t + millisecond/2) / millisecond * millisecond
	miss := max(t, whole) - min(t, whole)
	return whole, miss == 0 || t%step == 0 && miss <= 2*step
}
