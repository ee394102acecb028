package digests

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// A broker delivers a message again whenever its consumers come back, which may be long after the window.
// So a table also remembers which offsets of each partition were accepted in each slot of time. That tells
// a search where else to look. Only an equal digest makes a repeat, so a topic that is made anew loses nothing.
const (
	slotLength = int64(5 * time.Minute / time.Millisecond)
	// keptSlots is how long Kafka keeps messages, and a group's offsets, by default.
	keptSlots = int64(7*24*time.Hour/time.Millisecond) / slotLength
	// maxSpans bounds what is saved, to under a megabyte.
	maxSpans = 100_000
	// A broker repeats only the end of a partition: what was acknowledged in the last seconds, and what was under way.
	// Before that, the same content at the same offset is of a topic that was made anew, or is read again on purpose.
	lastSlots, lastOffsets = 3, 10_000
)

// span is the lowest and the highest offset of a partition that were accepted in a slot.
type span struct{ slot, low, high int64 }

func (s span) period() period { return period{s.slot * slotLength, (s.slot+1)*slotLength - 1} }

func (s span) has(offset, millis int64) bool {
	return s.slot == millis/slotLength && s.low <= offset && offset <= s.high
}

// offsets has each partition's spans, oldest first.
type offsets map[uint64][]span

func offsetsOf(requests []table.Request) offsets {
	o := offsets{}
	for _, r := range requests {
		if r.Partition != 0 {
			o.add(r.Partition, span{r.Accepted.UnixMilli() / slotLength, r.Offset, r.Offset})
		}
	}
	return o
}

func (o offsets) add(partition uint64, s span) {
	spans := o[partition]
	at, exists := slices.BinarySearchFunc(spans, s, func(a, b span) int { return cmp.Compare(a.slot, b.slot) })
	if exists {
		spans[at] = span{s.slot, min(s.low, spans[at].low), max(s.high, spans[at].high)}
	} else {
		o[partition] = slices.Insert(spans, at, s)
	}
}

func (o offsets) merge(other offsets) {
	for partition, spans := range other {
		for _, s := range spans {
			o.add(partition, s)
		}
	}
}

// sharedWith returns the spans that may have other deliveries of some messages.
func (o offsets) sharedWith(messages offsets) offsets {
	shared := offsets{}
	for partition, spans := range messages {
		for _, own := range spans {
			for _, s := range within(o[partition], own.slot) {
				if max(s.low, own.low) <= min(s.high, own.high) {
					shared.add(partition, s)
				}
			}
		}
	}
	return shared
}

// within returns the spans that were the end of a partition in a slot, and all the later ones.
func within(spans []span, slot int64) []span {
	var slots, passed int64
	for i, s := range slices.Backward(spans) {
		if s.slot > slot {
			continue
		}
		if passed >= lastOffsets || slot-s.slot > keptSlots {
			return spans[i+1:]
		}
		if slots++; slots > lastSlots {
			passed += min(s.high-s.low, lastOffsets) + 1
		}
	}
	return spans
}

func (o offsets) periods() (periods []period) {
	for _, spans := range o {
		for _, s := range spans {
			periods = append(periods, s.period())
		}
	}
	return periods
}

// forgetBefore drops the spans before a slot, and the oldest ones of a partition that has more than its share.
func (o offsets) forgetBefore(slot int64) {
	share := maxSpans / max(len(o), 1)
	for partition, spans := range o {
		o[partition] = slices.DeleteFunc(spans[max(0, len(spans)-share):], func(s span) bool { return s.slot < slot })
	}
	maps.DeleteFunc(o, func(_ uint64, spans []span) bool { return len(spans) == 0 })
}

func (o offsets) count() (count int) {
	for _, spans := range o {
		count += len(spans)
	}
	return count
}

func (o offsets) firstSlot() int64 {
	first := int64(math.MaxInt64)
	for _, spans := range o {
		first = min(first, spans[0].slot)
	}
	return first
}

// encode gives a row of varints for each span. Each is a difference from the span before it, or from low.
//
//	partition | slot | low | high
func (o offsets) encode() (data []byte) {
	var before span
	var partitionBefore uint64
	for _, partition := range slices.Sorted(maps.Keys(o)) {
		for _, s := range o[partition] {
			step := int64(partition - partitionBefore)
			for _, n := range []int64{step, s.slot - before.slot, s.low - before.high, s.high - s.low} {
				data = binary.AppendVarint(data, n)
			}
			before, partitionBefore = s, partition
		}
	}
	return data
}

// decode adds what encode has written, as far as it can be read.
func (o offsets) decode(data []byte) error {
	var s span
	var partition uint64
	for len(data) > 0 {
		var row [4]int64
		for i := range row {
			n, size := binary.Varint(data)
			if size <= 0 {
				return errRun
			}
			row[i], data = n, data[size:]
		}
		partition, s = partition+uint64(row[0]), span{s.slot + row[1], s.high + row[2], s.high + row[2] + row[3]}
		o.add(partition, s)
	}
	return nil
}
