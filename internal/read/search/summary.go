package search

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Trace describes all the spans of a trace.
type Trace struct {
	ID         string
	Start, End time.Time
	// Service and Name are the root span's, or while that is missing the earliest span's.
	Service, Name string
	Spans, Errors int
	// Orphans counts the spans whose parents are missing.
	Orphans int
	// Services are in the order of their names.
	Services []ServiceSpans
	// Margin, unless it is zero, says that spans were looked for only so long before its start and after its end.
	Margin time.Duration

	root span
}

// ServiceSpans counts one service's spans in a trace.
type ServiceSpans struct {
	Name          string
	Spans, Errors int
}

// count takes a span of a service.
func (t *Trace) count(service string, hasFailed bool) {
	at, isKnown := slices.BinarySearchFunc(t.Services, service, func(s ServiceSpans, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !isKnown {
		t.Services = slices.Insert(t.Services, at, ServiceSpans{Name: service})
	}
	t.Spans, t.Services[at].Spans = t.Spans+1, t.Services[at].Spans+1
	if hasFailed {
		t.Errors, t.Services[at].Errors = t.Errors+1, t.Services[at].Errors+1
	}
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
func summarise(ctx context.Context, t records.Table, known map[string]time.Time) ([]Trace, error) {
	if len(known) == 0 {
		return nil, nil
	}
	ids, times := slices.Collect(maps.Keys(known)), slices.Collect(maps.Values(known))
	// The slack saves a second scan, unless a trace reaches further than that from its known span.
	for slack := records.LeastMargin; ; slack = min(2*slack, 365*24*time.Hour) {
		spanned := records.Widened(records.Spanning(times...), slack)
		margin, isWhole := t.Margin(spanned)
		traces, err := readTraces(ctx, t, ids, records.Widened(spanned, margin))
		if err != nil || isWhole {
			return traces, err
		}
		for i, trace := range traces {
			times, traces[i].Margin = append(times, trace.Start, trace.End), margin
		}
		reached := records.Spanning(times...)
		if !reached.Since.Before(spanned.Since) && reached.Until.Before(spanned.Until) {
			return traces, nil
		}
	}
}

// readTraces sums up at least those spans of the traces that were open during a period.
func readTraces(ctx context.Context, t records.Table, ids []string, during table.Period) ([]Trace, error) {
	c := t.Column
	sums := summaries{
		column: c, times: t.Times(), durations: t.Durations(), services: t.Services(),
		places: make(map[string]int, len(ids)), seed: maphash.MakeSeed(),
	}
	scan := scanner.Scan{
		Files: t.Readable(table.Period{}),
		Columns: t.Only([]string{c.TraceID, c.SpanID, c.SpanName, c.ParentID, c.Status}, sums.durations.Columns,
			sums.services.Columns),
		Period: table.Period{Until: during.Until},
		Where:  expr.And(t.MayReach(during.Since), t.SpansOf(ids...)),
	}
	err := t.EachBatch(ctx, scan, sums.add)
	sums.countOrphans()
	return sums.traces, err
}

// summaries adds spans up by their trace.
type summaries struct {
	column    records.Columns
	times     records.Field[time.Time]
	durations records.Field[time.Duration]
	services  records.Field[string]

	traces []Trace
	places map[string]int // in traces, by id
	// A span is known by a hash of its trace and its id, so that a huge trace takes little memory.
	seed    maphash.Seed
	spans   []uint64
	parents []parent
}

// parent is that of a span of some trace.
type parent struct {
	hash  uint64
	trace int
}

func (s *summaries) hashOf(trace int, id string) uint64 {
	return maphash.String(s.seed, id) + uint64(trace)
}

func (s *summaries) countOrphans() {
	slices.Sort(s.spans)
	for _, p := range s.parents {
		if _, isThere := slices.BinarySearch(s.spans, p.hash); !isThere {
			s.traces[p.trace].Orphans++
		}
	}
}

func (s *summaries) add(batch arrow.RecordBatch, rows []int32) error {
	timeOf, durationOf, service := s.times.Over(batch), s.durations.Over(batch), s.services.Over(batch)
	ids, names := vector.Named(batch, s.column.TraceID), vector.Named(batch, s.column.SpanName)
	parents, statuses := vector.Named(batch, s.column.ParentID), vector.Named(batch, s.column.Status)
	spans := vector.Named(batch, s.column.SpanID)
	for _, number := range rows {
		row := int(number)
		start := timeOf(row)
		this := span{start, start.Add(durationOf(row)), vector.Text(parents, row) != ""}
		trace := s.trace(vector.Text(ids, row), this)
		if trace.Spans == 0 || this.outranks(trace.root) {
			trace.root, trace.Service, trace.Name = this, service(row), strings.Clone(vector.Text(names, row))
		}
		spanned := records.Spanning(trace.Start, trace.End, this.start, this.end)
		trace.Start, trace.End = spanned.Since, spanned.Until
		trace.count(service(row), vector.Text(statuses, row) == records.FailedStatus)
		place := s.places[trace.ID]
		s.spans = append(s.spans, s.hashOf(place, vector.Text(spans, row)))
		if this.hasParent {
			s.parents = append(s.parents, parent{s.hashOf(place, vector.Text(parents, row)), place})
		}
	}
	return nil
}

// trace returns that of an id. A new one is given the times of its first span.
func (s *summaries) trace(id string, first span) *Trace {
	at, isKnown := s.places[id]
	if !isKnown {
		at, id = len(s.traces), strings.Clone(id)
		s.traces, s.places[id] = append(s.traces, Trace{ID: id, Start: first.start, End: first.end}), at
	}
	return &s.traces[at]
}
