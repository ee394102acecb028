package replay

import (
	"iter"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// An ordinary request ends at this many records or bytes.
const (
	requestRecords = 1000
	requestBytes   = 1 << 20
)

// Receivers take 4 MiB by default. A request stays within that, if what its records share leaves them some room.
const (
	receiverBytes = 4<<20 - 1<<10
	leastRoom     = 64 << 10
)

// split cuts a request into those to send. None is empty. If batch is above zero, none has more records than that.
func split(whole *request.Request, batch int) iter.Seq[*request.Request] {
	return func(yield func(*request.Request) bool) {
		records := whole.Records()
		if records == 0 {
			return
		}
		// The usual round is one request already, or a record more. Cutting it would only cost a copy.
		if records <= requestRecords && (batch <= 0 || records <= batch) && whole.Size() <= 2*requestBytes {
			yield(whole)
			return
		}
		p := newPart(whole.Signal)
		var from request.Record
		var sizes [request.RecordLevel + 1]int // of each level of the current record
		finished := from.Walk(whole, func() bool {
			for level := max(from.Changed, request.ResourceLevel); level <= request.RecordLevel; level++ {
				sizes[level] = from.SizeOf(level)
			}
			shared := sum(sizes[:from.Changed])
			added := sum(sizes[from.Changed:])
			if p.records > 0 && (p.records == batch || p.endsBefore(shared, added)) {
				if !yield(p.into.Request) {
					return false
				}
				p = newPart(whole.Signal)
				from.Changed = request.ResourceLevel
				added += shared
			}
			p.into.AppendLevelsOf(&from, from.Changed)
			p.records++
			p.bytes += added
			from.Changed = request.RecordLevel
			return true
		})
		if finished {
			yield(p.into.Request)
		}
	}
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// part is a request that is being filled.
type part struct {
	into           request.Record
	records, bytes int
}

func newPart(signal request.Signal) *part {
	return &part{into: request.Record{Request: request.New(signal)}}
}

// endsBefore reports whether a record should begin the next request. The record would add some bytes
// to this one. It shares others, of its resource, scope and metric, which the next would have to repeat.
func (p *part) endsBefore(shared, added int) bool {
	limit := shared + requestBytes
	if shared+leastRoom <= receiverBytes {
		limit = min(limit, receiverBytes)
	}
	if p.bytes+added > limit {
		return true
	}
	return p.records >= requestRecords && p.bytes >= recordsToShared*shared
}
