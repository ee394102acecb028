package prometheus

import (
	"cmp"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// The engine limits the samples that it holds, but not all that it allocates. A short expression can ask for billions
// of steps or for labels of any length, so those are refused unread. Whatever else grows is stopped: see heap.go.

const (
	usualSubqueryStep = time.Minute
	// usualLabel is the length that a stored label's value is taken to have.
	usualLabel = 64
	// mostGrowth bounds the labels that an expression makes for one series.
	mostGrowth = 1 << 20
)

// checkCost refuses a statement that cannot fit the limits. It returns the bytes of labels that it adds to a series.
func checkCost(statement *parser.EvalStmt, limits records.Limits) (growth int, _ error) {
	c := cost{lengths: map[string]int{}}
	c.add(statement.Expr, statement.End.Sub(statement.Start).Seconds(), max(statement.Interval.Seconds(), 1e-3))
	switch {
	case c.mostSteps > float64(limits.Samples):
		return 0, limits.TooManySteps(c.mostSteps)
	case c.windowsErr != nil:
		return 0, c.windowsErr
	case c.growth > mostGrowth:
		return 0, api.Invalid("label_replace and label_join would make over a MiB of labels for each series")
	}
	return c.growth, nil
}

type cost struct {
	mostSteps  float64        // of any subquery
	windowsErr error          // of any function of a subquery
	lengths    map[string]int // of the labels that are made, by name
	growth     int
}

// add takes an expression that is evaluated over some seconds, at a step. It visits the inner ones first.
func (c *cost) add(node parser.Node, seconds, step float64) {
	if subquery, isOne := node.(*parser.SubqueryExpr); isOne {
		step = cmp.Or(subquery.Step, usualSubqueryStep).Seconds()
		seconds += subquery.Range.Seconds()
		c.mostSteps = max(c.mostSteps, seconds/step)
	}
	for _, child := range parser.Children(node) {
		c.add(child, seconds, step)
	}
	if call, isOne := node.(*parser.Call); isOne && c.growth <= mostGrowth {
		c.addLabel(call)
		c.addWindows(call, seconds/step+1)
	}
}

func (c *cost) addWindows(call *parser.Call, windows float64) {
	for _, argument := range call.Args {
		if subquery, isOne := unwrapped(argument).(*parser.SubqueryExpr); isOne {
			inEach := float64(subquery.Range / cmp.Or(subquery.Step, usualSubqueryStep))
			c.windowsErr = cmp.Or(c.windowsErr, stored.CheckVisits(call.Func.Name, windows*inEach))
		}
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
	if text, isOne := unwrapped(argument).(*parser.StringLiteral); isOne {
		return text.Val
	}
	return ""
}

func unwrapped(argument parser.Expr) parser.Expr {
	switch e := argument.(type) {
	case *parser.ParenExpr:
		return unwrapped(e.Expr)
	case *parser.StepInvariantExpr:
		return unwrapped(e.Expr)
	}
	return argument
}
