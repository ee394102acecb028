package request

import (
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Message is the place of a request in a broker. It is the same when the broker delivers the request again.
type Message struct {
	Partition string // with its topic
	Offset    int64
}

// Exists is false for a request that did not come from a broker.
func (m Message) Exists() bool { return m.Partition != "" }

// String returns topic/partition/offset.
func (m Message) String() string { return m.Partition + "/" + strconv.FormatInt(m.Offset, 10) }

// ParseMessage reads what String returns. It returns no message for any other text.
func ParseMessage(text string) Message {
	slash := strings.LastIndexByte(text, '/')
	offset, err := strconv.ParseInt(text[slash+1:], 10, 64)
	if slash <= 0 || err != nil || offset < 0 {
		return Message{}
	}
	return Message{text[:slash], offset}
}

// ReadingTime returns the observed time that a receiver may have given a message's logs as it read them, or zero.
// Such a time is the same in all of them, and they have no scope, as those of an SDK would.
func (r *Request) ReadingTime() (stamp pcommon.Timestamp) {
	if !r.Message.Exists() || r.Signal != Logs {
		return 0
	}
	var record Record
	isStamp := record.Walk(r, func() bool {
		observed := record.Log.ObservedTimestamp()
		if stamp == 0 {
			stamp = observed
		}
		return observed != 0 && observed == stamp && observed != record.Timestamp && record.Scope.Name() == ""
	})
	if !isStamp {
		return 0
	}
	return stamp
}

// HasTime reports whether any record was sent with a believable time, other than one that is ignored.
func (r *Request) HasTime(ignored pcommon.Timestamp) bool {
	var record Record
	counts := func(t pcommon.Timestamp) bool { return t != ignored && Believable(t, r.Time) }
	return !record.Walk(r, func() bool {
		times := record.sentTimes()
		return !slices.ContainsFunc(times[:], counts)
	})
}
