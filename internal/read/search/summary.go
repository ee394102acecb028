package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Trace describes all the spans of a trace.
type Trace struct {
	ID         string
	Start, End time.Time
	// Service and Name are the root span's, or while that is missing the earliest span's.
	Service, Name string
	Spans, Errors int
	// Margin, unless it is zero, says that spans were looked for only so long before its start and after its end.
	Margin time.Duration

	root span
}

// Duration is the time from the first span's start to the last one's end.
func (t Trace) Duration() time.Duration { return t.End.Sub(t.Start) }

type span struct {
	start, end time.Time
	hasParent  bool
}

// outranks reports whether a span is more likely the root than another.
func (s span) outranks(other span) bool {
	if s.hasParent != other.hasParent {
		return other.hasParent
	}
	return cmp.Or(s.start.Compare(other.start), other.end.Compare(s.end)) < 0
}

// summarise reads the spans of traces, given the start of one span of each.
// It looks around those times, and then further for as long as the traces reach on.
func (t Table) summarise(ctx context.Context, c *columns, known map[string]time.Time) ([]Trace, error) {
	if len(known) == 0 {
		return nil, nil
	}
	first, last := endOfTime, time.Time{}
	for _, start := range known {
		first, last = earlier(first, start), later(last, start)
	}
	// The slack saves a second scan, unless a trace reaches further than that from its known span.
	for slack := leastMargin; ; slack = min(2*slack, 365*24*time.Hour) {
		spanned := Widened(table.Period{Since: first, Until: last}, slack)
		margin, isWhole := t.Margin(spanned)
		traces, err := t.readTraces(ctx, c, known, Widened(spanned, margin))
		if err != nil || isWhole {
			return traces, err
		}
		for i, trace := range traces {
			first, last = earlier(first, trace.Start), later(last, trace.End)
			traces[i].Margin = margin
		}
		if !first.Before(spanned.Since) && last.Before(spanned.Until) {
			return traces, nil
		}
	}
}

// readTraces sums up at least those spans of the traces that were open during a period.
func (t Table) readTraces(
	ctx context.Context, c *columns, ids map[string]time.Time, during table.Period,
) (traces []Trace, _ error) {
	wanted := allOf(c.isSpan(), c.inTraces(ids))
	own := []string{c.spanName, c.spanEnd, c.parentID, c.status}
	scan := scanner.Scan{
		Files:   readable(t.Files),
		Columns: table.Only(t.Schema, slices.Concat(own, wanted.reads, c.forTime(), c.forService())...),
		Period:  table.Period{Until: during.Until},
		Where:   expr.And(c.reaches(during.Since), wanted.where),
	}
	sums := summaries{services: services{columns: c}, places: make(map[string]int, len(ids))}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		isWanted := wanted.over(batch)
		sums.add(batch, slices.DeleteFunc(live, func(row int32) bool { return !isWanted(int(row)) }))
		return nil
	})
	return sums.traces, err
}

func (c *columns) inTraces(ids map[string]time.Time) condition {
	inTraces := textMeets(c.traceID, func(id string) bool {
		_, isWanted := ids[id]
		return isWanted
	})
	inTraces.where = AnyOf(c.traceID, slices.Collect(maps.Keys(ids)))
	return inTraces
}

// reaches is true of a span that starts or ends at a moment or later.
func (c *columns) reaches(moment time.Time) expr.Expr {
	names := []string{c.spanEnd}
	for _, source := range c.times {
		names = append(names, source.Name)
	}
	var each []expr.Expr
	for _, column := range table.Only(c.schema, names...).Fields() {
		each = append(each, table.Period{Since: moment}.Filter(column))
	}
	return expr.Or(each...)
}

// summaries adds spans up by their trace.
type summaries struct {
	services
	traces []Trace
	places map[string]int // in traces, by id
}

func (s *summaries) add(batch arrow.RecordBatch, rows []int32) {
	timeOf, durationOf, service := s.timesOf(batch), s.durationsOf(batch), s.over(batch)
	ids, names := vector.Named(batch, s.traceID), vector.Named(batch, s.spanName)
	parents, statuses := vector.Named(batch, s.parentID), vector.Named(batch, s.status)
	for _, number := range rows {
		row := int(number)
		start := timeOf(row)
		this := span{start, start.Add(durationOf(row)), vector.Text(parents, row) != ""}
		trace := s.trace(vector.Text(ids, row))
		if trace.Spans == 0 || this.outranks(trace.root) {
			trace.root, trace.Service, trace.Name = this, service(row), strings.Clone(vector.Text(names, row))
		}
		trace.Start, trace.End = earlier(trace.Start, this.start), later(trace.End, this.end)
		trace.Spans++
		if vector.Text(statuses, row) == failedStatus {
			trace.Errors++
		}
	}
}

func (s *summaries) trace(id string) *Trace {
	at, isKnown := s.places[id]
	if !isKnown {
		at, id = len(s.traces), strings.Clone(id)
		s.traces, s.places[id] = append(s.traces, Trace{ID: id, Start: endOfTime}), at
	}
	return &s.traces[at]
}
