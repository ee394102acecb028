package loki

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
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
	c := counter{Count: parsed.Count, query: q, steps: at, series: map[string]*counted{}}
	// A window leaves its start out, and includes its end.
	period := table.Period{Since: at.start.Add(-c.Window + 1), Until: at.at(at.count - 1).Add(1)}
	r := reader{query: q, logs: c.Logs, period: period, visit: c.add}
	if err := r.readAll(ctx); err != nil {
		return nil, err
	}
	return c.matrix(), nil
}

// counter counts entries by series and step.
type counter struct {
	*logql.Count
	query  *api.Query
	steps  steps
	series map[string]*counted

	group logql.Labels
	key   []byte
}

type counted struct {
	labels labels.Labels
	// changes has, for each step, how many more entries are in its window than in the one before.
	changes []int64
}

func (c *counter) add(at records.Place, e *logql.Entry) error {
	enters, leaves := c.steps.firstFrom(at.Time), c.steps.firstFrom(at.Time.Add(c.Window))
	if enters == leaves { // It lies between two windows.
		return nil
	}
	if kind := e.Labels.Get(logql.ErrorLabel); kind != "" {
		const fault = `a stage failed with %.50s for the line %.100q; add | __error__="" to leave such lines out, ` +
			`or | drop __error__ to count them`
		return api.Invalid(fault, kind, e.Line)
	}
	series, err := c.seriesOf(e)
	if err != nil {
		return err
	}
	series.changes[enters]++
	series.changes[leaves]--
	return nil
}

func (c *counter) seriesOf(e *logql.Entry) (*counted, error) {
	c.group = c.group[:0]
	if !c.IsSummed {
		c.group = append(c.group, e.Labels...)
		slices.SortFunc(c.group, func(a, b logql.Label) int { return strings.Compare(a.Name, b.Name) })
	}
	for _, name := range c.By {
		if value := e.Labels.Get(name); value != "" {
			c.group = append(c.group, logql.Label{Name: name, Value: value})
		}
	}
	c.key = appendKey(c.key[:0], c.group...)
	if known := c.series[string(c.key)]; known != nil {
		return known, nil
	}
	if (len(c.series)+1)*c.steps.count > c.query.Limits.Samples {
		return nil, c.query.Limits.TooManySamples()
	}
	const perSeries, perStep = 256, 24
	made := &counted{labelSet(c.group), make([]int64, c.steps.count+1)}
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
		for step, change := range one.changes[:c.steps.count] {
			if count += change; count > 0 {
				point := promql.FPoint{T: c.steps.at(step).UnixMilli(), F: float64(count) / divisor}
				series.Floats = append(series.Floats, point)
			}
		}
		matrix = append(matrix, series)
	}
	sort.Sort(matrix)
	return matrix
}
