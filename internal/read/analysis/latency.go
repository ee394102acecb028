package analysis

import (
	"math"
	"time"
)

// Traffic counts some spans by how long they took. Its zero value has none.
type Traffic struct {
	Spans, Errors int64
	// buckets begins with that of the number first. Most traffic needs few of them.
	buckets []uint32
	first   int
}

// perDoubling is the number of buckets from one duration to twice that, so each is about 4% wide.
const perDoubling = 16

// bucketOf returns zero for a microsecond or less. A float's exponent and first bits grow as its logarithm does.
func bucketOf(d time.Duration) int {
	const fractionBits, bias = 52, 1023
	bits := math.Float64bits(max(float64(d)/float64(time.Microsecond), 1))
	return int(bits/(1<<fractionBits/perDoubling)) - bias*perDoubling
}

// startOf returns the shortest duration of a bucket.
func startOf(bucket int) float64 {
	return math.Ldexp(1+float64(bucket%perDoubling)/perDoubling, bucket/perDoubling) * float64(time.Microsecond)
}

// add returns the bytes by which it has grown.
func (t *Traffic) add(d time.Duration, hasFailed bool) (growth int) {
	if t.Spans++; hasFailed {
		t.Errors++
	}
	bucket, before := bucketOf(d), cap(t.buckets)
	t.reach(bucket)
	t.buckets[bucket-t.first]++
	return 4 * (cap(t.buckets) - before)
}

// reach makes room for a bucket.
func (t *Traffic) reach(bucket int) {
	switch end := t.first + len(t.buckets); {
	case len(t.buckets) == 0:
		t.buckets, t.first = make([]uint32, 1), bucket
	case bucket < t.first:
		t.buckets, t.first = append(make([]uint32, t.first-bucket, end-bucket), t.buckets...), bucket
	case bucket >= end:
		t.buckets = append(t.buckets, make([]uint32, bucket+1-end)...)
	}
}

// Include adds other traffic.
func (t *Traffic) Include(other Traffic) {
	if other.Spans == 0 {
		return
	}
	t.Spans, t.Errors = t.Spans+other.Spans, t.Errors+other.Errors
	t.reach(other.first)
	t.reach(other.first + len(other.buckets) - 1)
	for i, count := range other.buckets {
		t.buckets[other.first-t.first+i] += count
	}
}

// Percentile returns the duration that so many percent of the spans kept within, to about 3%. With none it is zero.
func (t Traffic) Percentile(percent int64) time.Duration {
	left := (t.Spans*percent + 99) / 100
	for i, count := range t.buckets {
		if left -= int64(count); left <= 0 {
			return time.Duration(min((startOf(t.first+i)+startOf(t.first+i+1))/2, 1<<62))
		}
	}
	return 0
}
