package loki

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// steps are the times at which a query is evaluated.
type steps struct {
	start time.Time
	every time.Duration
	count int
}

func (s steps) at(step int) time.Time { return s.start.Add(time.Duration(step) * s.every) }

// firstFrom returns the first step that is not before a time, or the count if there is none.
func (s steps) firstFrom(t time.Time) int {
	if !t.After(s.start) {
		return 0
	}
	return int(min((t.Sub(s.start)-1)/s.every+1, time.Duration(s.count)))
}

// evaluate gives the series of a query that is not for lines. A series has no point where its count is zero.
func evaluate(ctx context.Context, q *api.Query, parsed logql.Query, at steps) (promql.Matrix, error) {
	if parsed.Constant != nil {
		var series promql.Series
		for step := range at.count {
			series.Floats = append(series.Floats, promql.FPoint{T: at.at(step).UnixMilli(), F: *parsed.Constant})
		}
		return promql.Matrix{series}, nil
	}
	found := &seriesSet{series: map[string]*counted{}}
	c := counter{Count: parsed.Count, query: q, steps: at, seriesSet: found}
	// A window leaves its start out, and includes its end.
	period := table.Period{Since: at.start.Add(-c.Window + 1), Until: at.at(at.count - 1).Add(1)}
	t := tally{
		reader: newReader(q, c.Logs, period), by: c.By, byAll: !c.IsSummed, result: &c, topic: q.Form.Get("query"),
	}
	err := t.run(ctx)
	return c.matrix(), err
}

// counter counts entries by series and step. Each goroutine has its own, and they share the series.
type counter struct {
	*logql.Count
	query *api.Query
	steps steps
	*seriesSet

	key []byte
	// last is what windowsOf gave last. It holds for the times after lastAfter, up to lastUntil.
	last                 [2]int
	lastAfter, lastUntil time.Time
}

type seriesSet struct {
	mu     sync.Mutex
	series map[string]*counted
}

func (c *counter) share() result {
	return &counter{Count: c.Count, query: c.query, steps: c.steps, seriesSet: c.seriesSet}
}

type counted struct {
	labels labels.Labels
	// changes has, for each step, how many more entries are in its window than in the one before.
	changes []atomic.Int64
}

// windowsOf returns the first step whose window has a time, and the first one after those.
func (c *counter) windowsOf(at time.Time) [2]int {
	if at.After(c.lastAfter) && !at.After(c.lastUntil) { // Most rows are close in time to the one before.
		return c.last
	}
	enters, leaves := c.steps.firstFrom(at), c.steps.firstFrom(at.Add(c.Window))
	c.last, c.lastAfter, c.lastUntil = [2]int{enters, leaves}, at.Add(-1), c.steps.at(enters)
	if until := c.steps.at(leaves).Add(-c.Window); leaves < c.steps.count && until.Before(c.lastUntil) {
		c.lastUntil = until
	}
	return c.last
}

func (c *counter) isOneMoment(first, last time.Time) bool {
	return c.windowsOf(first) == c.windowsOf(last)
}

// counterOf makes the entry's series, or reports its error, only once a log of it lies in some window.
func (c *counter) counterOf(e *logql.Entry) count {
	var series *counted
	group, fault := c.groupOf(e), faultOf(e)
	return func(at time.Time, some amount) error {
		windows := c.windowsOf(at)
		if windows[0] == windows[1] {
			return nil
		}
		if series == nil && fault == nil {
			series, fault = c.seriesOf(group)
		}
		if fault != nil {
			return fault
		}
		series.changes[windows[0]].Add(some.logs)
		series.changes[windows[1]].Add(-some.logs)
		return nil
	}
}

func faultOf(e *logql.Entry) error {
	kind := e.Labels.Get(logql.ErrorLabel)
	if kind == "" {
		return nil
	}
	cause := fmt.Sprintf("for the line %.100q", e.Line)
	if e.Line == "" { // It is read only if it is parsed.
		cause = "since " + e.Labels.Get(logql.DetailsLabel)
	}
	const fault = `a stage failed with %.50s %s; add | __error__="" to leave such lines out, ` +
		`or | drop __error__ to count them`
	return api.Invalid(fault, kind, cause)
}

// groupOf returns the labels of an entry's series. Their texts last as long as the batch.
func (c *counter) groupOf(e *logql.Entry) (group logql.Labels) {
	if !c.IsSummed {
		group = slices.SortedFunc(slices.Values(e.Labels), func(a, b logql.Label) int {
			return strings.Compare(a.Name, b.Name)
		})
	}
	for _, name := range c.By {
		if value := e.Labels.Get(name); value != "" {
			group = append(group, logql.Label{Name: name, Value: value})
		}
	}
	return group
}

func (c *counter) seriesOf(group logql.Labels) (*counted, error) {
	c.key = appendKey(c.key[:0], group...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.series[string(c.key)]; known != nil {
		return known, nil
	}
	if (len(c.series)+1)*c.steps.count > c.query.Limits.Samples {
		return nil, c.query.Limits.TooManySamples()
	}
	const perSeries, perStep = 256, 24
	made := &counted{labelSet(group), make([]atomic.Int64, c.steps.count+1)}
	c.series[string(c.key)] = made
	return made, c.query.Hold(perSeries + 3*len(c.key) + perStep*c.steps.count)
}

func (c *counter) matrix() (matrix promql.Matrix) {
	divisor := 1.0
	if c.PerSecond {
		divisor = c.Window.Seconds()
	}
	for _, one := range c.series {
		series := promql.Series{Metric: one.labels}
		var count int64
		for step := range c.steps.count {
			if count += one.changes[step].Load(); count > 0 {
				point := promql.FPoint{T: c.steps.at(step).UnixMilli(), F: float64(count) / divisor}
				series.Floats = append(series.Floats, point)
			}
		}
		matrix = append(matrix, series)
	}
	sort.Sort(matrix)
	return matrix
}
