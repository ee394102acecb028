package prometheus

import (
	"math"
	"sort"
)

// interval includes both of its ends. They are in Unix milliseconds, as all times here are.
type interval struct{ first, last int64 }

// always has all times.
var always = interval{math.MinInt64, math.MaxInt64}

// overlaps reports whether some time lies in both.
func (i interval) overlaps(other interval) bool {
	return i.first <= other.last && other.first <= i.last
}

// has reports whether a time lies in it.
func (i interval) has(time int64) bool { return i.first <= time && time <= i.last }

// within returns those of some items, which are in order of time, that lie in an interval.
func within[T any](items []T, during interval, timeOf func(T) int64) []T {
	end := sort.Search(len(items), func(i int) bool { return timeOf(items[i]) > during.last })
	return items[sort.Search(end, func(i int) bool { return timeOf(items[i]) >= during.first }):end]
}

// widened keeps within the times that OTLP has, and so never overflows.
func (i interval) widened(before, after int64) interval {
	const latest = 9e12
	return interval{min(max(i.first, 0), latest) - before, min(max(i.last, 0), latest) + after}
}
