package prometheus

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// The engine limits the samples that it holds, but not all that it allocates. A short expression can ask for billions
// of steps or for labels of any length, so those are refused unread. Execute stops whatever else outgrows the server.

const (
	usualSubqueryStep = time.Minute
	// usualLabel is the length that a stored label's value is taken to have.
	usualLabel = 64
	// mostGrowth bounds the labels that an expression makes for one series.
	mostGrowth = 1 << 20
)

// checkCost refuses a statement that cannot fit the limits. It returns the bytes of labels that it adds to a series.
func checkCost(statement *parser.EvalStmt, limits api.Limits) (growth int, _ error) {
	c := cost{lengths: map[string]int{}}
	c.add(statement.Expr, statement.End.Sub(statement.Start).Seconds())
	switch {
	case c.mostSteps > float64(limits.Samples):
		return 0, limits.TooManySteps(c.mostSteps)
	case c.growth > mostGrowth:
		return 0, api.Invalid("label_replace and label_join would make over a MiB of labels for each series")
	}
	return c.growth, nil
}

type cost struct {
	mostSteps float64        // of any subquery
	lengths   map[string]int // of the labels that are made, by name
	growth    int
}

// add takes an expression that is evaluated over some seconds. It visits the inner ones first.
func (c *cost) add(node parser.Node, seconds float64) {
	if subquery, isOne := node.(*parser.SubqueryExpr); isOne {
		step := subquery.Step
		if step == 0 {
			step = usualSubqueryStep
		}
		seconds += subquery.Range.Seconds()
		c.mostSteps = max(c.mostSteps, seconds/step.Seconds())
	}
	for _, child := range parser.Children(node) {
		c.add(child, seconds)
	}
	if call, isOne := node.(*parser.Call); isOne && c.growth <= mostGrowth {
		c.addLabel(call)
	}
}

func (c *cost) addLabel(call *parser.Call) {
	var texts []string
	for _, argument := range call.Args {
		texts = append(texts, textOf(argument))
	}
	var length int
	switch call.Func.Name {
	case "label_replace": // (vector, destination, replacement, source, pattern)
		length = len(texts[2]) + strings.Count(texts[2], "$")*max(c.lengths[texts[3]], usualLabel)
	case "label_join": // (vector, destination, separator, sources...)
		for _, source := range texts[3:] {
			length += len(texts[2]) + max(c.lengths[source], usualLabel)
		}
	default:
		return
	}
	c.lengths[texts[1]] = max(c.lengths[texts[1]], length)
	c.growth += length
}

// textOf returns an argument that is a string, or "".
func textOf(argument parser.Expr) string {
	switch e := argument.(type) {
	case *parser.StringLiteral:
		return e.Val
	case *parser.ParenExpr:
		return textOf(e.Expr)
	case *parser.StepInvariantExpr:
		return textOf(e.Expr)
	}
	return ""
}

// heapCheck is the pause between two looks at the heap.
const heapCheck = 20 * time.Millisecond

func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}

// execute runs a query. It stops it if the heap grows by more than a query may take, and past
// the process's soft limit, which is what all queries together may take. One of them has then escaped its limits.
func execute(ctx context.Context, query promql.Query, limits api.Limits) (result *promql.Result, outgrew bool) {
	ctx, stop := context.WithCancel(ctx)
	most := max(liveHeap()+limits.Bytes(), debug.SetMemoryLimit(-1))
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		for ticks := time.Tick(heapCheck); !outgrew; outgrew = liveHeap() > most {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	})
	result = query.Exec(ctx)
	stop()
	watching.Wait()
	return result, outgrew
}
