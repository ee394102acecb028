package logql

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// Span is the steps whose windows have some moment: from Enters up to, but without, Leaves.
// Both grow with the time, so spans have an order, and those in one window are neighbours in it.
type Span struct{ Enters, Leaves int32 }

func (s Span) compare(other Span) int { return int(s.Enters + s.Leaves - other.Enters - other.Leaves) }

// Sample is some logs of one series that are alike.
type Sample struct {
	Span
	// Time is in Unix nanoseconds. It counts only for a function that IsOrdered.
	Time int64
	// Each of so many Logs has the Value.
	Logs  int64
	Value float64
}

// Series aggregates samples, which may come in any order. It is for one goroutine at a time.
type Series interface {
	Add(Sample)
	// Size is the bytes that it keeps.
	Size() int
	// Finish gives the result for each step whose window has a sample, in order. It may be called only once.
	Finish(emit func(step int, value float64))
}

// NewSeries returns an empty one. Only a quantile and a counter's rate keep more than a summary for each span.
func (r *Range) NewSeries() Series {
	if r.newSeries != nil {
		return r.newSeries(r)
	}
	return &summaries{of: r}
}

// slide moves a window over some items, which are in the order of their spans. For each step that has any,
// it gives the first item in the window and the first after it.
func slide(items int, spanOf func(item int) Span, visit func(step, first, end int)) {
	for step, first, end := int32(0), 0, 0; first < items; {
		step = max(step, spanOf(first).Enters)
		for end < items && spanOf(end).Enters <= step {
			end++
		}
		visit(int(step), first, end)
		for step++; first < end && spanOf(first).Leaves <= step; {
			first++
		}
	}
}

// summary stands for any number of values.
type summary struct {
	Span
	logs  int64
	value float64
	// at is the time of the value, if that is the first or the last.
	at int64
	// squares adds up the squared distances from the value, if that is the mean.
	squares float64
}

// merge returns the summary of the values of two. It need not set the span or the logs.
type merge func(a, b summary) summary

// leastOf passes over NaN, as Prometheus's min does.
func leastOf(a, b summary) summary {
	if b.value < a.value || math.IsNaN(a.value) {
		return b
	}
	return a
}

func greatestOf(a, b summary) summary {
	if b.value > a.value || math.IsNaN(a.value) {
		return b
	}
	return a
}

// byTime puts values of one time in their own order, so that no answer depends on which file is read first.
func byTime(a, b summary) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.value, b.value)) }

func firstOf(a, b summary) summary {
	if byTime(b, a) < 0 {
		return b
	}
	return a
}

func lastOf(a, b summary) summary {
	if byTime(b, a) > 0 {
		return b
	}
	return a
}

// spreadOf works with distances from the mean. A sum of squares would lose the variance of large values.
func spreadOf(a, b summary) summary {
	distance, share := b.value-a.value, float64(b.logs)/float64(a.logs+b.logs)
	return summary{
		value: a.value + distance*share, squares: a.squares + b.squares + distance*distance*float64(a.logs)*share,
	}
}

func average(s summary) float64   { return s.value / float64(s.logs) }
func variance(s summary) float64  { return s.squares / float64(s.logs) }
func deviation(s summary) float64 { return math.Sqrt(variance(s)) }

// summaries has one for each span with a sample, in order.
type summaries struct {
	of    *Range
	spans []summary
	last  int // the one that was last added to
}

// joined has the span of a, unless that is empty.
func (s *summaries) joined(a, b summary) summary {
	if a.logs == 0 {
		return b
	}
	if b.logs == 0 {
		return a
	}
	both := summary{value: a.value + b.value}
	if s.of.merge != nil {
		both = s.of.merge(a, b)
	}
	both.Span, both.logs = a.Span, a.logs+b.logs
	return both
}

func (s *summaries) Add(sample Sample) {
	if s.last >= len(s.spans) || s.spans[s.last].Span != sample.Span {
		var isKnown bool
		s.last, isKnown = slices.BinarySearchFunc(s.spans, sample.Span, summary.compare)
		if !isKnown {
			s.spans = slices.Insert(s.spans, s.last, summary{})
		}
	}
	added := summary{Span: sample.Span, logs: sample.Logs, value: sample.Value, at: sample.Time}
	if s.of.merge == nil {
		added.value *= float64(sample.Logs)
	}
	s.spans[s.last] = s.joined(s.spans[s.last], added)
}

func (s *summaries) Size() int { return cap(s.spans) * int(unsafe.Sizeof(summary{})) }

// Finish merges each summary twice, however long the window is. Those before the middle have absorbed the later ones
// up to there, and the rest of the window is in one more.
func (s *summaries) Finish(emit func(step int, value float64)) {
	var rest summary
	middle, entered := 0, 0
	slide(len(s.spans), func(i int) Span { return s.spans[i].Span }, func(step, first, end int) {
		if first >= middle {
			for i := end - 2; i >= first; i-- {
				s.spans[i] = s.joined(s.spans[i], s.spans[i+1])
			}
			rest, middle, entered = summary{}, end, end
		}
		for ; entered < end; entered++ {
			rest = s.joined(rest, s.spans[entered])
		}
		all := s.joined(s.spans[first], rest)
		if s.of.finish != nil {
			all.value = s.of.finish(all)
		}
		if s.of.perSecond {
			all.value /= s.of.Window.Seconds()
		}
		emit(step, all.value)
	})
}
