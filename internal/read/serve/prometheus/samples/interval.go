package samples

import (
	"math"
	"sort"
)

// Interval includes both of its ends. They are in Unix milliseconds, as all times here are.
type Interval struct{ First, Last int64 }

// Between returns the interval from one time to another.
func Between(first, last int64) Interval { return Interval{first, last} }

// Always has all times.
var Always = Interval{math.MinInt64, math.MaxInt64}

// Overlaps reports whether some time lies in both.
func (i Interval) Overlaps(other Interval) bool {
	return i.First <= other.Last && other.First <= i.Last
}

// Has reports whether a time lies in it.
func (i Interval) Has(time int64) bool { return i.First <= time && time <= i.Last }

// Within returns those of some items, which are in order of time, that lie in an interval.
func Within[T any](items []T, during Interval, timeOf func(T) int64) []T {
	end := sort.Search(len(items), func(i int) bool { return timeOf(items[i]) > during.Last })
	return items[sort.Search(end, func(i int) bool { return timeOf(items[i]) >= during.First }):end]
}

// Widened keeps within the times that OTLP has, and so never overflows.
func (i Interval) Widened(before, after int64) Interval {
	const latest = 9e12
	return Interval{min(max(i.First, 0), latest) - before, min(max(i.Last, 0), latest) + after}
}
