package logql

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// counter gives the rate at which a value rises. It keeps every sample, since a later one may fall between any two.
type counter struct {
	seconds  float64
	readings []reading
}

type reading struct {
	Span
	at    int64
	value float64
}

func newCounter(r *Range) Series { return &counter{seconds: r.Window.Seconds()} }

func (c *counter) Add(s Sample) { c.readings = append(c.readings, reading{s.Span, s.Time, s.Value}) }

func (c *counter) Size() int { return cap(c.readings) * int(unsafe.Sizeof(reading{})) }

// Finish takes a fall for a restart from zero. It leaves out NaN and infinities, which would spoil all later windows.
func (c *counter) Finish(emit func(step int, value float64)) {
	all := slices.DeleteFunc(c.readings, func(r reading) bool { return math.IsNaN(r.value) || math.IsInf(r.value, 0) })
	slices.SortFunc(all, func(a, b reading) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.value, b.value))
	})
	var previous, beforeRestarts float64
	for i, r := range all {
		if i > 0 && r.value < previous {
			beforeRestarts += previous
		}
		previous, all[i].value = r.value, beforeRestarts+r.value
	}
	slide(len(all), func(i int) Span { return all[i].Span }, func(step, first, end int) {
		emit(step, (all[end-1].value-all[first].value)/c.seconds)
	})
}
