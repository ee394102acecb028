package digests

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// A run is the requests of one commit. It stands in commitInfo in base64, and a file is some runs, one after another.
//
//	version u8 | count, uvarint | digest [10] × count | time, varint × count | size, uvarint | offsets [size]
//
// A time is when the request was accepted, in Unix milliseconds, less the time before it.
// The offsets are those of the requests that came from a broker: see offsets.go.
const (
	infoField  = "lakehouseDigests"
	runVersion = 1
	// With 80 bits and 2,000 requests a second, two different ones agree within ten minutes once in 15 million years.
	digestSize = 10
)

type digest = [digestSize]byte

// period is the Unix milliseconds from one to another, with both ends.
type period struct{ from, to int64 }

// never has no time in it.
var never = period{math.MaxInt64, math.MinInt64}

func (p period) overlaps(other period) bool { return max(p.from, other.from) <= min(p.to, other.to) }
func (p period) covers(other period) bool   { return p.from <= other.from && other.to <= p.to }
func (p period) union(other period) period {
	return period{min(p.from, other.from), max(p.to, other.to)}
}

type run struct {
	period
	encoded                 []byte
	digests, times, offsets []byte // parts of it
	version                 int64  // of its commit, or inFile
}

// inFile is the version of a run that was read from a file. It counts as saved, since it is before any other.
const inFile = -1

func (r run) count() int { return len(r.digests) / digestSize }

// Info returns the fields with which a commitInfo names some requests.
func Info(requests []table.Request) map[string]any {
	if len(requests) == 0 {
		return nil
	}
	encoded := binary.AppendUvarint([]byte{runVersion}, uint64(len(requests)))
	for _, r := range requests {
		encoded = append(encoded, r.Digest[:digestSize]...)
	}
	var before int64
	for _, r := range requests {
		encoded = binary.AppendVarint(encoded, r.Accepted.UnixMilli()-before)
		before = r.Accepted.UnixMilli()
	}
	ofMessages := offsetsOf(requests).encode()
	encoded = binary.AppendUvarint(encoded, uint64(len(ofMessages)))
	return map[string]any{infoField: append(encoded, ofMessages...)}
}

var errRun = errors.New("its digests are damaged, or come from a newer Lakehouse")

// runOf returns the run of a log entry, which is empty if that names no request.
func runOf(entry *delta.Entry) (run, error) {
	field := entry.Info()[infoField]
	if field == nil {
		return run{}, nil
	}
	var encoded []byte
	if json.Unmarshal(field, &encoded) != nil {
		return run{}, errRun
	}
	return firstRun(encoded, entry.Version)
}

// firstRun reads the run with which some bytes begin.
func firstRun(data []byte, version int64) (run, error) {
	if len(data) == 0 || data[0] != runVersion {
		return run{}, errRun
	}
	count, countSize := binary.Uvarint(data[1:])
	digestsAt := 1 + countSize
	if countSize <= 0 || count == 0 || count > uint64(len(data)-digestsAt)/digestSize {
		return run{}, errRun
	}
	timesAt := digestsAt + int(count)*digestSize
	times, size := readTimes(data[timesAt:], int(count))
	timesEnd := timesAt + size
	offsetsSize, sizeSize := binary.Uvarint(data[timesEnd:])
	offsetsAt := timesEnd + sizeSize
	if times == nil || sizeSize <= 0 || offsetsSize > uint64(len(data)-offsetsAt) {
		return run{}, errRun
	}
	end := offsetsAt + int(offsetsSize)
	r := run{never, data[:end], data[digestsAt:timesAt], data[timesAt:timesEnd], data[offsetsAt:end], version}
	for _, t := range times {
		r.period = r.union(period{t, t})
	}
	return r, nil
}

// readTimes returns so many times and the bytes that they take, or nil if the data ends first.
func readTimes(data []byte, count int) (times []int64, size int) {
	times = make([]int64, count)
	var before int64
	for i := range times {
		step, n := binary.Varint(data[size:])
		if n <= 0 {
			return nil, 0
		}
		before, size = before+step, size+n
		times[i] = before
	}
	return times, size
}
