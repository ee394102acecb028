package search

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// TraceQuery says which traces to find: those with one span that meets all of it.
// A field that is zero asks for nothing.
type TraceQuery struct {
	Period table.Period
	// Services and Names each ask for one of theirs.
	Services, Names []string
	Failed          bool
	MinDuration     time.Duration
	Attributes      match.Condition
	// Tests are further conditions, which are tried last.
	Tests []Test
	// Limit keeps only so many, those that began last.
	Limit int
}

// failedStatus is how the tables spell the status of a span that failed.
const failedStatus = "Error"

// Traces returns the traces that a query finds, newest first. With ErrIncomplete it returns them too.
//
// One scan finds the traces with the newest matching spans, and a second reads all their spans. Those need not be
// the traces that began last. But no trace begins after a span of its own, so the result is certain once it
// reaches no further back than the first scan did. Until then, both are repeated for more traces.
func (t Table) Traces(ctx context.Context, q TraceQuery) ([]Trace, error) {
	c := columnsOf(t.Schema)
	if c.traceID == "" || c.spanName == "" || len(c.times) == 0 {
		return nil, fmt.Errorf("table %s holds no spans: it lacks a column for their trace id, name or time", t.Name)
	}
	for count := 2 * min(q.Limit, 1<<28); ; count *= 8 {
		found := &matches{most: count, newest: map[string]time.Time{}}
		if err := t.findMatches(ctx, c, q, found); err != nil {
			return nil, err
		}
		floor := found.floor()
		traces, err := t.summarise(ctx, c, found.newest)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(traces, func(a, b Trace) int {
			return cmp.Or(b.Start.Compare(a.Start), strings.Compare(a.ID, b.ID))
		})
		if q.Limit > 0 {
			traces = traces[:min(len(traces), q.Limit)]
		}
		if len(traces) == 0 || !traces[len(traces)-1].Start.Before(floor) {
			return traces, t.incomplete()
		}
	}
}

func (q TraceQuery) condition(c *columns) (condition, error) {
	conditions := []condition{c.isSpan()}
	if q.Failed {
		conditions = append(conditions, textIs(c.status, failedStatus))
	}
	if len(q.Names) > 0 {
		conditions = append(conditions, textIs(c.spanName, q.Names...))
	}
	if q.MinDuration > 0 {
		conditions = append(conditions, c.lasts(q.MinDuration))
	}
	shared, err := c.from(q.Services, q.Attributes)
	conditions = append(conditions, shared...)
	for _, test := range q.Tests {
		conditions = append(conditions, condition{reads: test.Reads, over: test.Over})
	}
	return allOf(conditions...), err
}

// isSpan tells spans from the other records of a table of several signals.
func (c *columns) isSpan() condition {
	if c.signal == "" {
		return allOf()
	}
	return textIs(c.signal, "traces")
}

func (c *columns) lasts(least time.Duration) condition {
	lasts := condition{reads: append(c.forTime(), c.spanEnd), over: func(batch arrow.RecordBatch) func(int) bool {
		durationOf := c.durationsOf(batch)
		return func(row int) bool { return durationOf(row) >= least }
	}}
	if c.spanEnd != "" {
		lasts.where = expr.NotNull(c.spanEnd)
	}
	return lasts
}

func (t Table) findMatches(ctx context.Context, c *columns, q TraceQuery, found *matches) error {
	wanted, err := q.condition(c)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.Name, err)
	}
	scan := scanner.Scan{
		Columns: table.Only(t.Schema, slices.Concat(wanted.reads, c.forTime(), []string{c.traceID})...),
		Period:  q.Period, Where: wanted.where,
	}
	visit := func(batch arrow.RecordBatch, live []int32, _ Place) error {
		timeOf, isWanted, ids := c.timesOf(batch), wanted.over(batch), vector.Named(batch, c.traceID)
		for _, row := range slices.Backward(live) {
			if start := timeOf(int(row)); start.After(found.cut) && isWanted(int(row)) {
				found.add(vector.Text(ids, int(row)), start)
			}
		}
		return nil
	}
	return t.NewestFirst(ctx, scan, found.floor, visit)
}

// matches keeps the traces whose matching spans are newest.
type matches struct {
	most   int                  // zero for all
	newest map[string]time.Time // the start of each trace's newest matching span
	cut    time.Time            // the oldest of those, when there were last enough
}

func (m *matches) add(id string, start time.Time) {
	if id != "" && start.After(m.newest[id]) {
		m.newest[strings.Clone(id)] = start
	}
	if len(m.newest) == 2*m.most {
		m.floor()
	}
}

// floor drops the traces that are too many. No dropped or later one with an older span can be among the newest.
func (m *matches) floor() time.Time {
	if m.most == 0 || len(m.newest) < m.most {
		return time.Time{}
	}
	ids := slices.SortedFunc(maps.Keys(m.newest), func(a, b string) int {
		return cmp.Or(m.newest[b].Compare(m.newest[a]), strings.Compare(a, b))
	})
	for _, id := range ids[m.most:] {
		delete(m.newest, id)
	}
	m.cut = m.newest[ids[m.most-1]]
	return m.cut
}
