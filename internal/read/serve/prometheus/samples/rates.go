package samples

import (
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"
)

// Prometheus's rate, increase and irate take a series for the running total of one sender. The engine has no other
// way to extend them than its table of functions, so these take their place there, and call them for such a series.
//
// The engine tells a function each sample's start and nothing else of its origin. So a delta's start is negated.
func init() {
	for name, ofDeltas := range map[string]deltaFunction{"increase": sumOf, "rate": rateOf, "irate": lastRateOf} {
		promql.FunctionCalls[name] = rateFunction{promql.FunctionCalls[name], ofDeltas}.call
	}
}

// deltaFunction is given the deltas of a window, in order. There is at least one.
type deltaFunction func(deltas []Point, window time.Duration) Point

func sumOf(deltas []Point, _ time.Duration) Point {
	sum := deltas[0].zero(0, 0)
	for _, d := range deltas {
		sum = sum.plus(d)
	}
	return sum
}

func rateOf(deltas []Point, window time.Duration) Point { return sumOf(deltas, window).per(window) }

// lastRateOf adds up the rates of the deltas that end during the last one, which are one for each sender.
func lastRateOf(deltas []Point, _ time.Duration) Point {
	last := deltas[len(deltas)-1]
	sum := last.zero(0, 0)
	for _, d := range deltas {
		if d.Time > last.Start {
			sum = sum.plus(d.per(time.Duration(d.Time-d.Start) * time.Millisecond))
		}
	}
	return sum
}

type rateFunction struct {
	ofTotals promql.FunctionCall
	ofDeltas deltaFunction
}

// call is a promql.FunctionCall. Its matrix has one series's window.
func (f rateFunction) call(
	_ []promql.Vector, matrix promql.Matrix, arguments parser.Expressions, helper *promql.EvalNodeHelper,
) (promql.Vector, annotations.Annotations) {
	w := window{matrix[0], helper.StartTimestamps}
	helper.StartTimestamps = nil // Totals are treated as Prometheus treats them by default.
	if w.isOfOneStart() {
		return f.ofTotals(nil, matrix, arguments, helper)
	}
	points := w.points()
	if deltas := deltasAmong(points); len(deltas) > 0 {
		return append(helper.Out, f.ofDeltas(deltas, arguments[0].(*parser.MatrixSelector).Range).sample()), nil
	}
	if !haveSeveralSenders(points) {
		return f.ofTotals(nil, matrix, arguments, helper)
	}
	var rates []Point
	var notes annotations.Annotations
	for _, sender := range bySender(w.Series, points) {
		rate, more := f.ofTotals(nil, promql.Matrix{sender}, arguments, helper)
		if notes.Merge(more); len(rate) > 0 {
			rates = append(rates, Point{Number: rate[0].F, Histogram: rate[0].H})
		}
	}
	if len(rates) == 0 {
		return helper.Out, notes
	}
	return append(helper.Out, sumOf(rates, 0).sample()), notes
}

// window has some samples of a series, and their starts.
type window struct {
	promql.Series
	starts *promql.StartTimestamps
}

// isOfOneStart is true of the running totals of one sender, and of what is not told apart by its starts.
func (w window) isOfOneStart() bool {
	if w.starts == nil || len(w.Floats) > 0 && len(w.Histograms) > 0 {
		return true
	}
	starts := w.starts.Floats
	if len(w.Histograms) > 0 {
		starts = w.starts.Histograms
	}
	return !slices.ContainsFunc(starts, func(start int64) bool { return start < 0 || start != starts[0] })
}

func (w window) points() []Point {
	points := make([]Point, 0, len(w.Floats)+len(w.Histograms))
	for i, f := range w.Floats {
		points = append(points, Point{Start: w.starts.Floats[i], Time: f.T, Number: f.F})
	}
	for i, h := range w.Histograms {
		points = append(points, Point{Start: w.starts.Histograms[i], Time: h.T, Histogram: h.H})
	}
	return points
}

// deltasAmong reuses the points' memory, if there are any deltas.
func deltasAmong(points []Point) []Point {
	deltas := points[:0]
	for _, p := range points {
		if p.Start < 0 {
			p.Start = -p.Start
			deltas = append(deltas, p)
		}
	}
	return deltas
}

func haveSeveralSenders(totals []Point) bool {
	for i := 1; i < len(totals); i++ {
		if totals[i].overlaps(totals[i-1]) {
			return true
		}
	}
	return false
}

func bySender(of promql.Series, totals []Point) (senders []promql.Series) {
	places := map[int64]int{} // by start
	for _, p := range totals {
		if _, isKnown := places[p.Start]; !isKnown {
			places[p.Start], senders = len(senders), append(senders, promql.Series{Metric: of.Metric})
		}
		if to := &senders[places[p.Start]]; p.Histogram != nil {
			to.Histograms = append(to.Histograms, promql.HPoint{T: p.Time, H: p.Histogram})
		} else {
			to.Floats = append(to.Floats, promql.FPoint{T: p.Time, F: p.Number})
		}
	}
	return senders
}
