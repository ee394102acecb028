package logql

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// quantiles is exact. It keeps each span's distinct values, with how often each came.
type quantiles struct {
	quantile float64
	values   []repeated
}

type repeated struct {
	Span
	value float64
	logs  int64
}

func newQuantiles(r *Range) Series { return &quantiles{quantile: r.quantile} }

func (q *quantiles) Add(s Sample) {
	if len(q.values) == cap(q.values) {
		q.compact()
		q.values = slices.Grow(q.values, len(q.values)/2) // The next compaction is then far enough away.
	}
	q.values = append(q.values, repeated{s.Span, s.Value, s.Logs})
}

// compact sorts the values by their spans, and joins those that are equal.
func (q *quantiles) compact() {
	order := func(a, b repeated) int { return cmp.Or(a.compare(b.Span), cmp.Compare(a.value, b.value)) }
	slices.SortFunc(q.values, order)
	distinct := q.values[:0]
	for _, v := range q.values {
		if last := len(distinct) - 1; last >= 0 && order(distinct[last], v) == 0 {
			distinct[last].logs += v.logs
		} else {
			distinct = append(distinct, v)
		}
	}
	q.values = distinct
}

// Size includes what Finish needs.
func (q *quantiles) Size() int { return cap(q.values) * int(unsafe.Sizeof(repeated{})+16) }

func (q *quantiles) Finish(emit func(step int, value float64)) {
	q.compact()
	var window ranking
	for _, v := range q.values {
		window.values = append(window.values, v.value)
	}
	slices.Sort(window.values)
	window.values = slices.CompactFunc(window.values, func(a, b float64) bool { return cmp.Compare(a, b) == 0 })
	window.tree = make([]int64, len(window.values)+1)
	left, entered := 0, 0
	slide(len(q.values), func(i int) Span { return q.values[i].Span }, func(step, first, end int) {
		for ; entered < end; entered++ {
			window.add(q.values[entered].value, q.values[entered].logs)
		}
		for ; left < first; left++ {
			window.add(q.values[left].value, -q.values[left].logs)
		}
		emit(step, window.quantile(q.quantile))
	})
}

// ranking counts values in a Fenwick tree, so that a window need not be sorted anew at each step.
type ranking struct {
	values []float64 // all that it may be given, in order
	tree   []int64
	total  int64
}

func (r *ranking) add(value float64, count int64) {
	place, _ := slices.BinarySearch(r.values, value)
	for i := place + 1; i < len(r.tree); i += i & -i {
		r.tree[i] += count
	}
	r.total += count
}

// at returns the value that so many others come before.
func (r *ranking) at(rank int64) float64 {
	place := 0
	for stride := 1 << bits.Len(uint(len(r.tree))); stride > 0; stride /= 2 {
		if next := place + stride; next < len(r.tree) && r.tree[next] <= rank {
			place, rank = next, rank-r.tree[next]
		}
	}
	return r.values[place]
}

// quantile lies on the line between the two nearest values, as in Prometheus.
func (r *ranking) quantile(q float64) float64 {
	if q < 0 || q > 1 {
		return math.Copysign(math.Inf(1), q)
	}
	rank, weight := math.Modf(q * float64(r.total-1))
	lower, upper := r.at(int64(rank)), r.at(min(int64(rank)+1, r.total-1))
	if weight == 0 || lower == upper {
		return lower
	}
	return lower*(1-weight) + upper*weight
}
