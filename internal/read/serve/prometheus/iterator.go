package prometheus

import (
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// iterator implements chunkenc.Iterator over points that are in order.
type iterator struct {
	points []point
	at     int
	err    error
	// memory is what the next series may use.
	memory []point
}

func (it *iterator) Next() chunkenc.ValueType {
	it.at++
	return it.kind()
}

// millis shows `go vet` that Seek is not meant to be that of io.Seeker.
type millis = int64

func (it *iterator) Seek(time millis) chunkenc.ValueType {
	it.at = max(it.at, 0)
	if it.at < len(it.points) && it.points[it.at].time < time {
		left := it.points[it.at:]
		it.at += sort.Search(len(left), func(i int) bool { return left[i].time >= time })
	}
	return it.kind()
}

func (it *iterator) kind() chunkenc.ValueType {
	switch {
	case it.at >= len(it.points) || it.err != nil:
		return chunkenc.ValNone
	case it.points[it.at].histogram != nil:
		return chunkenc.ValFloatHistogram
	}
	return chunkenc.ValFloat
}

func (it *iterator) At() (int64, float64) { return it.points[it.at].time, it.points[it.at].number }
func (it *iterator) AtT() int64           { return it.points[it.at].time }
func (it *iterator) AtST() int64          { return it.points[it.at].start }
func (it *iterator) Err() error           { return it.err }

// AtHistogram is never called, since all histograms are of floats.
func (it *iterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	return it.AtT(), nil
}

// AtFloatHistogram gives a copy, since the engine changes it, and other queries may share the point's own.
func (it *iterator) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if into == nil {
		into = &histogram.FloatHistogram{}
	}
	it.points[it.at].histogram.CopyTo(into)
	return it.AtT(), into
}
