package samples

import (
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// Iterator implements chunkenc.Iterator over points that are in order.
type Iterator struct {
	points []Point
	at     int
	err    error
	// memory is what the next series may use.
	memory []Point
}

// Refill starts anew, with the samples that a function makes in the memory that it is lent.
func (it *Iterator) Refill(fill func(memory []Point) (shown, used []Point, _ error)) error {
	it.at = -1
	it.points, it.memory, it.err = fill(it.memory)
	return it.err
}

// Next goes on to the next sample.
func (it *Iterator) Next() chunkenc.ValueType {
	it.at++
	return it.kind()
}

// millis shows `go vet` that Seek is not meant to be that of io.Seeker.
type millis = int64

// Seek goes on to the first sample that is not before a time.
func (it *Iterator) Seek(time millis) chunkenc.ValueType {
	it.at = max(it.at, 0)
	if it.at < len(it.points) && it.points[it.at].Time < time {
		left := it.points[it.at:]
		it.at += sort.Search(len(left), func(i int) bool { return left[i].Time >= time })
	}
	return it.kind()
}

func (it *Iterator) kind() chunkenc.ValueType {
	switch {
	case it.at >= len(it.points) || it.err != nil:
		return chunkenc.ValNone
	case it.points[it.at].Histogram != nil:
		return chunkenc.ValFloatHistogram
	}
	return chunkenc.ValFloat
}

// At returns the time and the number of the sample.
func (it *Iterator) At() (int64, float64) { return it.points[it.at].Time, it.points[it.at].Number }

// AtT returns its time.
func (it *Iterator) AtT() int64 { return it.points[it.at].Time }

// AtST returns its start.
func (it *Iterator) AtST() int64 { return it.points[it.at].Start }

// Err returns that of the last Refill.
func (it *Iterator) Err() error { return it.err }

// AtHistogram is never called, since all histograms are of floats.
func (it *Iterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	return it.AtT(), nil
}

// AtFloatHistogram gives a copy, since the engine changes it, and other queries may share the point's own.
func (it *Iterator) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if into == nil {
		into = &histogram.FloatHistogram{}
	}
	it.points[it.at].Histogram.CopyTo(into)
	return it.AtT(), into
}
