package prometheus

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sort"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// The engine holds a sample for each series and step before it adds them up. So a range with many of both is evaluated
// in parts, each of as many steps as fit. A step's value does not depend on the range, so that changes no answer.

// ranged is the evaluation of a range.
type ranged struct {
	*evaluation
	step int64
	// stepsAtOnce is how many the next part has.
	stepsAtOnce int64

	series  map[labels.Labels]*promql.Series
	samples int
	// hasReadPast is that of any selection.
	hasReadPast bool
}

func (e engine) rangeQuery(ctx context.Context, q *api.Query) (any, error) {
	var start, end time.Time
	var step time.Duration
	err := cmp.Or(
		api.Param(q, "start", &start, api.ParseTime, timeForm), api.Param(q, "end", &end, api.ParseTime, timeForm),
		api.Param(q, "step", &step, api.ParseDuration, durationForm))
	if err == nil && (start.IsZero() || end.IsZero()) {
		err = api.Invalid("the parameters start and end are required")
	}
	v, invalid := e.newEvaluation(q)
	if err := cmp.Or(err, api.CheckSteps(start, end, step), invalid); err != nil {
		return nil, err
	}
	r := &ranged{evaluation: v, step: step.Milliseconds(), stepsAtOnce: math.MaxInt32}
	r.series = map[labels.Labels]*promql.Series{}
	whole := samples.Between(start.UnixMilli(), q.Settled(end).UnixMilli())
	statement, err := v.check(r.over(ctx, whole))
	if err != nil {
		return nil, err
	}
	if whole.Last < whole.First { // The lake has yet to fill even the first step.
		return v.answer(promql.Matrix{})
	}
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	steps := samples.Between(whole.First, r.stepUpTo(whole.First, whole.Last))
	if r.pinTimes(whole) {
		err = r.evaluate(ctx, steps)
	} else {
		err = r.refresh(ctx, steps, statement)
	}
	if err != nil {
		return nil, err
	}
	return v.answer(r.matrix())
}

// stepUpTo returns the last step from a first one that is not after a time. It is before the first if the time is.
func (r *ranged) stepUpTo(first, time int64) int64 {
	if time < first {
		return first - r.step
	}
	return time - (time-first)%r.step
}

func (r *ranged) over(ctx context.Context, steps samples.Interval) prepare {
	return func(from storage.Queryable, options promql.QueryOpts, text string) (promql.Query, error) {
		step := time.Duration(r.step) * time.Millisecond
		return r.NewRangeQuery(ctx, from, options, text, time.UnixMilli(steps.First), time.UnixMilli(steps.Last), step)
	}
}

// pinTimes reports whether the expression has the modifier @. It writes out the times for which start() and end()
// stand there, since each part has others.
func (r *ranged) pinTimes(whole samples.Interval) (hasModifier bool) {
	expression, _ := promQL.ParseExpr(r.text) // It has been checked.
	meant, isChanged := map[parser.ItemType]int64{parser.START: whole.First, parser.END: whole.Last}, false
	pin := func(time **int64, startOrEnd *parser.ItemType) {
		if which, isOne := meant[*startOrEnd]; isOne {
			*time, *startOrEnd, isChanged = &which, 0, true
		}
		hasModifier = hasModifier || *time != nil
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			pin(&node.Timestamp, &node.StartOrEnd)
		case *parser.SubqueryExpr:
			pin(&node.Timestamp, &node.StartOrEnd)
		}
		return nil
	})
	if isChanged {
		r.text = expression.String()
	}
	return hasModifier
}

// evaluate adds some steps, which come after those that it has.
func (r *ranged) evaluate(ctx context.Context, steps samples.Interval) error {
	// The rest is for what the expression makes of the series.
	room := int64(r.query.Limits.Samples) * 9 / 10
	for steps.First <= steps.Last {
		count := min((steps.Last-steps.First)/r.step+1, r.stepsAtOnce)
		part, from := samples.Between(steps.First, steps.First+(count-1)*r.step), r.newSource()
		if count > 1 {
			from.MostSeries = int(max(room/count, 1))
		}
		isEvaluated := false
		err := r.run(ctx, from, r.over(ctx, part), func(value parser.Value) error {
			isEvaluated = true
			return r.add(value.(promql.Matrix), samples.Always)
		})
		switch {
		case errors.Is(err, stored.ErrManySeries): // Some are to spare for the series that other parts have.
			r.stepsAtOnce = max(min(room*19/20/int64(from.ManySeries), count-1), 1)
		case isForRoom(err) && count > 1 && !isEvaluated:
			r.stepsAtOnce = max(count/3, 1)
		case err != nil:
			return err
		default:
			steps.First = part.Last + r.step
			r.hasReadPast = r.hasReadPast || from.HasReadPast
		}
	}
	return nil
}

// isForRoom reports whether an error is of a limit that fewer steps may keep.
func isForRoom(err error) bool {
	var passed *records.LimitError
	return errors.As(err, &passed) && (passed.Flag == "--max-memory" || passed.Flag == "--max-samples")
}

// add copies the samples of some steps, which come after those that it has.
func (r *ranged) add(part promql.Matrix, steps samples.Interval) error {
	for _, from := range part {
		floats := samples.Within(from.Floats, steps, func(p promql.FPoint) int64 { return p.T })
		histograms := samples.Within(from.Histograms, steps, func(p promql.HPoint) int64 { return p.T })
		if len(floats)+len(histograms) == 0 {
			continue
		}
		to := r.series[from.Metric]
		if to == nil {
			to = &promql.Series{Metric: from.Metric}
			r.series[from.Metric] = to
		}
		to.Floats, r.samples = append(to.Floats, floats...), r.samples+len(floats)
		for _, p := range histograms {
			to.Histograms = append(to.Histograms, promql.HPoint{T: p.T, H: p.H.Copy()})
			r.samples += p.H.Size() / sampleSize
		}
		if r.samples > r.query.Limits.Samples {
			return r.query.Limits.TooManySamples()
		}
	}
	return nil
}

const sampleSize = 16

func (r *ranged) matrix() promql.Matrix {
	matrix := make(promql.Matrix, 0, len(r.series))
	for _, one := range r.series {
		matrix = append(matrix, *one)
	}
	sort.Sort(matrix)
	return matrix
}
