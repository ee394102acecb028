package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// A dashboard asks for the same steps again and again, with a few new ones at the end. So the last answer to each
// expression is remembered, with the files that it was made from. A step is evaluated again if any file that it could
// see has come or gone since. A late point, a merge and an erasure all show as that.

// lastAnswer never changes, so that queries can share it.
type lastAnswer struct {
	steps  samples.Interval
	matrix promql.Matrix
	infos  []string

	files       map[table.FileVersion]samples.Interval
	hasReadPast bool
	horizon     int64
}

// mostAnswerBytes keeps one answer from taking the room of many.
const mostAnswerBytes = 32 << 20

// refresh adds some steps, and evaluates only those of them that the last answer does not have rightly.
func (r *ranged) refresh(ctx context.Context, steps samples.Interval, statement *parser.EvalStmt) error {
	seen, ahead := reachOf(statement)
	files, err := stored.VersionsDuring(r.query, samples.Between(0, seen.Last))
	if err != nil { // A file that cannot be read may lie before all that is needed.
		return r.evaluate(ctx, steps)
	}
	topic := fmt.Sprint("answer at every ", r.step, " within ", r.lookback, " to ", r.text)
	next := &lastAnswer{steps: steps, files: files, horizon: stored.HorizonOf(r.query)}
	last, exists := api.Recall[*lastAnswer](r.query, table.File{}, topic)
	if exists && (steps.First-last.steps.First)%r.step == 0 {
		changed := min(last.firstChange(files, seen), last.horizon, next.horizon)
		known := samples.Between(max(steps.First, last.steps.First), min(steps.Last, last.steps.Last))
		if known.Last = min(known.Last, r.stepUpTo(known.First, changed-ahead-1)); known.First <= known.Last {
			err = r.evaluate(ctx, samples.Between(steps.First, known.First-r.step))
			if err = cmp.Or(err, r.add(last.matrix, known)); err != nil {
				return err
			}
			steps.First, r.infos = known.Last+r.step, withNotes(r.infos, last.infos...)
			r.hasReadPast = r.hasReadPast || last.hasReadPast
		}
	}
	if err := r.evaluate(ctx, steps); err != nil {
		return err
	}
	const perFile = 160
	size := sampleSize*r.samples + perFile*len(files)
	for set := range r.series {
		size += stored.PerSeries + int(set.ByteSize())
	}
	if len(r.warnings) == 0 && size <= mostAnswerBytes { // A warning would outlast the steps that it is about.
		next.matrix, next.infos, next.hasReadPast = r.matrix(), r.infos, r.hasReadPast
		r.query.Remember(table.File{}, topic, next, size)
	}
	return nil
}

// reachOf returns the times whose points a statement may see, but for the past of deltas.
// It also returns how far past a step those of that step reach.
func reachOf(statement *parser.EvalStmt) (seen samples.Interval, ahead int64) {
	first, last := promql.FindMinMaxTime(statement)
	parser.Inspect(statement.Expr, func(node parser.Node, path []parser.Node) error {
		if selector, isOne := node.(*parser.VectorSelector); isOne {
			offset := selector.OriginalOffset
			for _, outer := range path {
				if subquery, isOne := outer.(*parser.SubqueryExpr); isOne {
					offset += subquery.OriginalOffset
				}
			}
			ahead = max(ahead, -offset.Milliseconds())
		}
		return nil
	})
	return samples.Between(first, last).Widened(samples.Lead, samples.Trail), ahead + samples.Trail
}

// firstChange returns the earliest time of the files that have come or gone, of those that a query may see.
func (a *lastAnswer) firstChange(now map[table.FileVersion]samples.Interval, seen samples.Interval) int64 {
	if a.hasReadPast {
		seen.First = math.MinInt64
	}
	first := int64(math.MaxInt64)
	for _, sides := range [][2]map[table.FileVersion]samples.Interval{{a.files, now}, {now, a.files}} {
		for version, times := range sides[0] {
			if _, isKept := sides[1][version]; !isKept && times.Overlaps(seen) {
				first = min(first, times.First)
			}
		}
	}
	return first
}
