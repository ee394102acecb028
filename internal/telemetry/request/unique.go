package request

import (
	"cmp"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// recordUID is the attribute in which, by OpenTelemetry's conventions, a log carries an id of its own.
const recordUID = "log.record.uid"

// IsUnique reports whether new events cannot give this very request again, so that an identical one is a resend.
// That is so if a record has an id of its own, or a time from a fine clock, or if two records have
// different times that are not whole seconds.
//
// A loop can log one line twice within a clock's tick, and a fleet can do the same things in the same seconds.
// So a request that has only such times proves nothing. Nor does one whose logs repeat a line at one time, however
// fine: a batch that is split may give it twice. A ReadingTime says nothing of the events.
func (r *Request) IsUnique() bool {
	var record Record
	var first *plog.LogRecord
	var earlier pcommon.Timestamp // of a record that was timed to less than a second
	var hasFineTime, hasTwin bool
	stamp := r.ReadingTime()
	isProven := !record.Walk(r, func() (goOn bool) {
		moment, isFine := record.finestTime(r.Time, stamp)
		hasFineTime, earlier = hasFineTime || isFine, cmp.Or(earlier, moment)
		if r.Signal == Logs && first == nil {
			first = new(record.Log)
		} else if r.Signal == Logs {
			hasTwin = hasTwin || record.Log.Body().Equal(first.Body())
		}
		return !record.hasOwnID() && (moment == 0 || moment == earlier) && (r.Signal == Logs || !isFine)
	})
	return isProven || hasFineTime && !hasTwin
}

// finestTime returns the first of a record's times that is fine, or else the first that is no whole second, or zero.
func (r *Record) finestTime(ingested time.Time, ignored pcommon.Timestamp) (finest pcommon.Timestamp, isFine bool) {
	for _, t := range r.sentTimes() {
		if t == ignored || !Believable(t, ingested) {
			continue // Seconds in the place of nanoseconds would look fine.
		}
		whole, isWhole := wholeMillisecond(t)
		switch {
		case !isWhole && (r.Signal != Logs || !mayBeWindowsTick(t)):
			return t, true
		case !isWhole:
			finest = cmp.Or(finest, t)
		case whole%pcommon.Timestamp(time.Second) != 0:
			finest = cmp.Or(finest, whole)
		}
	}
	return finest, false
}

// doubleStep is how finely a double holds today's nanoseconds.
const doubleStep = 256

// mayBeWindowsTick reports whether a time may be from a clock that counts in 100 ns but moves only every 15.6 ms.
func mayBeWindowsTick(t pcommon.Timestamp) bool { return t%100 == 0 || t%doubleStep == 0 }

func (r *Record) hasOwnID() bool {
	if r.Signal == Logs {
		uid, isSet := r.Attributes.Get(recordUID)
		return isSet && uid.Str() != ""
	}
	return r.Signal == Traces && !r.Span.SpanID().IsEmpty()
}

// wholeMillisecond returns the nearest one, and whether the time is no more than that. A sender that computes
// in doubles misses it slightly.
func wholeMillisecond(t pcommon.Timestamp) (pcommon.Timestamp, bool) {
	const millisecond = pcommon.Timestamp(time.Millisecond)
	whole := (t + millisecond/2) / millisecond * millisecond
	miss := max(t, whole) - min(t, whole)
	return whole, miss == 0 || t%doubleStep == 0 && miss <= 2*doubleStep
}
