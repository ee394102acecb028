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
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// TraceQuery says which traces to find: those with one span that meets all of it.
// A field that is zero asks for nothing.
type TraceQuery struct {
	Period table.Period
	// Services and Names each ask for one of theirs.
	Services, Names          []string
	Failed                   bool
	MinDuration, MaxDuration time.Duration
	Attributes               match.Condition
	// Also is a further condition, which is tried last.
	Also expr.Expr
	// Limit keeps only so many, those that began last.
	Limit int
}

// Traces returns the traces that a query finds, newest first.
//
// One scan finds the traces with the newest matching spans, and a second reads all their spans. Those need not be
// the traces that began last. But no trace begins after a span of its own, so the result is certain once it
// reaches no further back than the first scan did. Until then, both are repeated for more traces.
func Traces(ctx context.Context, t records.Table, q TraceQuery) ([]Trace, error) {
	for count := 2 * min(q.Limit, 1<<28); ; count *= 8 {
		found := &matches{most: count, newest: map[string]time.Time{}}
		if err := findMatches(ctx, t, q, found); err != nil {
			return nil, err
		}
		floor := found.floor()
		traces, err := summarise(ctx, t, found.newest)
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
			return traces, nil
		}
	}
}

// Condition is all of the query but its period and limit. It is for one goroutine.
func (q TraceQuery) Condition(t records.Table) (expr.Expr, error) {
	if !t.HoldsSpans() {
		return nil, fmt.Errorf("table %s holds no spans: it lacks a column for their trace id, name or time", t.Name)
	}
	parts := []expr.Expr{t.IsOf(request.Traces), t.IsFrom(q.Services...)}
	if q.Failed {
		parts = append(parts, expr.In(t.Column.Status, records.FailedStatus))
	}
	if len(q.Names) > 0 {
		parts = append(parts, expr.In(t.Column.SpanName, q.Names...))
	}
	if q.MinDuration > 0 {
		parts = append(parts, t.LastsAtLeast(q.MinDuration))
	}
	if q.MaxDuration > 0 {
		parts = append(parts, t.Durations().Where(func(d time.Duration) bool { return d <= q.MaxDuration }))
	}
	attributes, err := q.Attributes.On(t.Schema)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return expr.And(append(parts, attributes, q.Also)...), nil
}

func findMatches(ctx context.Context, t records.Table, q TraceQuery, found *matches) error {
	wanted, err := q.Condition(t)
	if err != nil {
		return err
	}
	times := t.Times()
	scan := scanner.Scan{Columns: t.Only(times.Columns, []string{t.Column.TraceID}), Period: q.Period, Where: wanted}
	visit := func(batch arrow.RecordBatch, live []int32, _ records.Place) error {
		timeOf, isWanted, ids := times.Over(batch), expr.Over(wanted, batch), vector.Named(batch, t.Column.TraceID)
		for _, row := range slices.Backward(live) {
			if start := timeOf(int(row)); start.After(found.cut) && isWanted(int(row)) {
				found.add(vector.Text(ids, int(row)), start)
			}
		}
		return nil
	}
	return t.NewestFirst(ctx, t.Deferred(scan), found.floor, visit)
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
