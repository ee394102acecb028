package search

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// LogQuery says which logs to find. A field that is zero asks for nothing.
type LogQuery struct {
	Period table.Period
	// Services and TraceIDs each ask for one of theirs. An id is as records.ParseTraceID returns it.
	Services, TraceIDs []string
	// Severity is the least that a log may have.
	Severity records.Severity
	// Texts must each be in the body or in an attribute's value, in any letter case. So must Words, each as a whole.
	Texts, Words []string
	// Patterns must each match the whole body. See package patterns.
	Patterns   []string
	Attributes match.Condition
	// Limit keeps only so many of the newest.
	Limit int
	// Longest cuts each body and each attribute's value to so many bytes.
	Longest int
}

// Deliver receives the next logs of a result. They are valid only during the call.
type Deliver func([]Log) error

// Logs delivers the logs that a query finds, oldest first.
//
// With a limit, it holds no more logs than that. Without one, it holds back up to mostHeldBytes of logs to put
// them in order. Where files overlap in more than that, it uses a temporary file.
func Logs(ctx context.Context, t records.Table, q LogQuery, deliver Deliver) error {
	s, err := newLogSearch(t, q)
	if err != nil {
		return err
	}
	if q.Limit > 0 {
		return s.newest(ctx, q.Limit, deliver)
	}
	all := s.inOrder(deliver)
	defer all.spilled.clear()
	return all.run(ctx)
}

// logSearch is a query on one table.
type logSearch struct {
	records.Table
	scan   scanner.Scan // without its Files
	reader *logReader
}

func newLogSearch(t records.Table, q LogQuery) (*logSearch, error) {
	wanted, err := q.Condition(t)
	if err != nil {
		return nil, err
	}
	reader := newLogReader(t, q.Longest)
	return &logSearch{t, scanner.Scan{Columns: t.Only(reader.columns()), Period: q.Period, Where: wanted}, reader}, nil
}

// Condition is all of the query but its period and limit. It is for one goroutine.
func (q LogQuery) Condition(t records.Table) (expr.Expr, error) {
	if !t.HoldsLogs() {
		return nil, fmt.Errorf("table %s holds no logs: it lacks a column for their body or their time", t.Name)
	}
	parts := []expr.Expr{t.IsOf(request.Logs), t.IsFrom(q.Services...)}
	if q.Severity > 0 {
		parts = append(parts, t.IsAtLeast(q.Severity))
	}
	if len(q.TraceIDs) > 0 {
		parts = append(parts, t.LogsOf(q.TraceIDs...))
	}
	attributes, err := q.Attributes.On(t.Schema)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	parts = append(parts, attributes)
	for _, pattern := range q.Patterns {
		parts = append(parts, expr.Search(t.Column.Body, patterns.Filter(pattern)))
	}
	for _, s := range q.Searches() {
		parts = append(parts, t.Says(s))
	}
	return expr.And(parts...), nil
}

// Searches returns one for each of the Words and Texts.
func (q LogQuery) Searches() (searches []needle.Search) {
	for _, word := range q.Words {
		searches = append(searches, needle.Word(word))
	}
	for _, text := range q.Texts {
		searches = append(searches, records.Containing(text))
	}
	return searches
}

func (s *logSearch) newest(ctx context.Context, limit int, deliver Deliver) error {
	var kept logHeap
	floor := func() time.Time {
		if len(kept) < limit {
			return time.Time{}
		}
		return kept[0].Time
	}
	visit := func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		timeOf, isWanted, read := s.reader.times.Over(batch), expr.Over(s.scan.Where, batch), s.reader.over(batch)
		// Later rows tend to be newer. Taking them first saves copying the ones that they would displace.
		for _, row := range slices.Backward(live) {
			at := start.Of(row, timeOf(int(row)))
			if len(kept) == limit && at.Compare(kept[0].Place) < 0 || !isWanted(int(row)) {
				continue
			}
			log := read(int(row), at)
			growth := log.size()
			if len(kept) == limit {
				growth -= heap.Pop(&kept).(*Log).size()
			}
			heap.Push(&kept, log)
			if err := s.Hold(growth); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.NewestFirst(ctx, s.Deferred(s.scan), floor, visit); err != nil || len(kept) == 0 {
		return err
	}
	logs := make([]Log, len(kept))
	for i := range logs {
		logs[i] = *heap.Pop(&kept).(*Log)
	}
	return deliver(logs)
}
