package loki

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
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
	// isInstant says that the answer is a vector or a scalar.
	isInstant bool
}

func (s steps) at(step int) time.Time { return s.start.Add(time.Duration(step) * s.every) }

// firstFrom returns the first step that is not before a time, or the count if there is none.
func (s steps) firstFrom(t time.Time) int {
	if !t.After(s.start) {
		return 0
	}
	return int(min((t.Sub(s.start)-1)/s.every+1, time.Duration(s.count)))
}

// counter makes the series of a range aggregation. Each goroutine has its own, and they share the series.
type counter struct {
	*logql.Range
	query *api.Query
	// ends are those of the windows.
	ends steps
	// period has the logs that count.
	period table.Period
	// ofStreams groups by the stream's labels alone.
	ofStreams bool
	// countsFaults takes an entry on which a stage has failed. Otherwise that fails the query.
	countsFaults bool
	*seriesSet

	group logql.Labels
	key   []byte
	// last is what spanOf gave last. It holds for the times after lastAfter, up to lastUntil.
	last                 logql.Span
	lastAfter, lastUntil time.Time
}

type seriesSet struct {
	mu     sync.Mutex
	series map[string]*counted
	// leastPoints is how many the series have at least.
	leastPoints int
}

type counted struct {
	labels labels.Labels

	mu sync.Mutex
	logql.Series
	held int
}

func newCounter(q *api.Query, r *logql.Range, at steps) *counter {
	at.start = at.start.Add(-r.Offset)
	period := table.Period{Since: at.start.Add(-r.Window + 1), Until: at.at(at.count - 1).Add(1)}
	return &counter{
		Range: r, query: q, ends: at, period: period, seriesSet: &seriesSet{series: map[string]*counted{}},
		countsFaults: !r.Without && r.Keeps(logql.ErrorLabel),
	}
}

// run returns the series in the order of their labels. A point's T is the number of its step.
// A series has none where its window is empty.
func (c *counter) run(ctx context.Context) (promql.Matrix, error) {
	t := tally{
		reader: newReader(c.query, c.Logs, c.period), result: c, withBytes: c.OfBytes,
		by:        logql.Needs{Labels: c.Names, AllLabels: c.Without && !c.ofStreams},
		ofStreams: c.ofStreams, byStream: c.Without && c.ofStreams,
	}
	if !c.Unwraps && !t.by.AllLabels { // A file might otherwise have as many totals as rows.
		t.topic = fmt.Sprintf("counts %v %v %v %s of %s", c.OfBytes, c.ofStreams, c.countsFaults, c.Grouping, c.Text)
	}
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	return c.matrix(ctx)
}

func (c *counter) share() result {
	own := *c
	own.group, own.key = nil, nil
	return &own
}

// spanOf returns the steps whose windows have a time.
func (c *counter) spanOf(at time.Time) logql.Span {
	if at.After(c.lastAfter) && !at.After(c.lastUntil) { // Most rows are close in time to the one before.
		return c.last
	}
	enters, leaves := c.ends.firstFrom(at), c.ends.firstFrom(at.Add(c.Window))
	c.last = logql.Span{Enters: int32(enters), Leaves: int32(leaves)}
	c.lastAfter, c.lastUntil = at.Add(-1), c.ends.at(enters)
	if until := c.ends.at(leaves).Add(-c.Window); leaves < c.ends.count && until.Before(c.lastUntil) {
		c.lastUntil = until
	}
	return c.last
}

func (c *counter) counts(at time.Time) bool {
	span := c.spanOf(at)
	return span.Enters < span.Leaves
}

func (c *counter) isOneMoment(first, last time.Time) bool {
	return !c.IsOrdered && c.spanOf(first) == c.spanOf(last)
}

func (c *counter) counterOf(e *logql.Entry) (count, error) {
	if !c.countsFaults && e.Fault() != "" {
		return nil, faultOf(e)
	}
	series, err := c.seriesOf(e)
	value := 1.0
	if c.Unwraps {
		value = e.Value
	}
	return func(at time.Time, some amount) error {
		sample := logql.Sample{Span: c.spanOf(at), Time: at.UnixNano(), Logs: some.logs, Value: value}
		if c.OfBytes {
			sample.Logs, sample.Value = 1, float64(some.bytes)
		}
		return c.add(series, sample)
	}, err
}

func faultOf(e *logql.Entry) error {
	cause := "since " + e.Labels.Get(logql.DetailsLabel)
	if e.Line != "" { // It is read only if a stage needs it.
		cause = fmt.Sprintf("for the line %.100q, %s", e.Line, cause)
	}
	const fault = `a stage failed with %.50s %.400s; add | __error__="" after it to leave such lines out, ` +
		`or | drop __error__ to count them`
	return api.Invalid(fault, e.Fault(), strings.TrimSuffix(cause, ", since "))
}

func (c *counter) seriesOf(e *logql.Entry) (*counted, error) {
	c.group = c.group[:0]
	for _, l := range e.Labels {
		if l.Value != "" && c.Keeps(l.Name) && (l.Origin == logql.Stream || !c.ofStreams) {
			c.group = append(c.group, l)
		}
	}
	slices.SortFunc(c.group, func(a, b logql.Label) int { return strings.Compare(a.Name, b.Name) })
	c.key = appendKey(c.key[:0], c.group...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.series[string(c.key)]; known != nil {
		return known, nil
	}
	const perSeries = 256
	made := &counted{labels: labelSet(c.group), Series: c.NewSeries()}
	c.series[string(c.key)] = made
	return made, c.query.Hold(perSeries + 3*len(c.key))
}

func (c *counter) add(to *counted, sample logql.Sample) error {
	to.mu.Lock()
	defer to.mu.Unlock()
	to.Add(sample)
	before := to.held
	if to.held = to.Size(); to.held == before {
		return nil
	}
	if before == 0 { // This refuses a query of far too many series before it has read them all.
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.leastPoints += int(sample.Leaves - sample.Enters); c.leastPoints > c.query.Limits.Samples {
			return c.query.Limits.TooManySamples()
		}
	}
	return c.query.Hold(to.held - before)
}

// pointSize is the memory of one.
const pointSize = 16

func (c *counter) matrix(ctx context.Context) (matrix promql.Matrix, _ error) {
	var points []promql.FPoint
	total := 0
	for key, one := range c.series {
		points = points[:0]
		one.Finish(func(step int, value float64) { points = append(points, promql.FPoint{T: int64(step), F: value}) })
		delete(c.series, key)
		c.query.Release(one.held)
		if total += len(points); total > c.query.Limits.Samples {
			return nil, c.query.Limits.TooManySamples()
		}
		if err := cmp.Or(ctx.Err(), c.query.Hold(pointSize*len(points))); err != nil {
			return nil, err
		}
		if len(points) > 0 {
			matrix = append(matrix, promql.Series{Metric: one.labels, Floats: slices.Clone(points)})
		}
	}
	sort.Sort(matrix)
	return matrix, nil
}
