package search

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// LogQuery says which logs to find. A field that is zero asks for nothing.
type LogQuery struct {
	Period table.Period
	// Services and TraceIDs each ask for one of theirs. An id is as ParseTraceID returns it.
	Services, TraceIDs []string
	// Severity is the least that a log may have.
	Severity Severity
	// Texts must each be in the body or in an attribute's value, in any letter case.
	Texts      []string
	Attributes match.Condition
	// Limit keeps only so many of the newest.
	Limit int
}

// Deliver receives the next logs of a result. They are valid only during the call.
type Deliver func([]Log) error

// Logs delivers the logs that a query finds, oldest first.
//
// With a limit, it holds no more logs than that. Without one, it holds back up to mostHeldBytes of logs to put
// them in order. Where files overlap in more than that, some logs are delivered after later ones.
func (t Table) Logs(ctx context.Context, q LogQuery, deliver Deliver) error {
	s, err := t.newLogSearch(q)
	if err != nil {
		return err
	}
	if q.Limit > 0 {
		err = s.newest(ctx, q.Limit, deliver)
	} else {
		err = s.inOrder(deliver).run(ctx)
	}
	return cmp.Or(err, t.incomplete())
}

// logSearch is a query on one table.
type logSearch struct {
	Table
	scan   scanner.Scan // without its Files
	wanted condition
	reader *logReader
}

func (t Table) newLogSearch(q LogQuery) (*logSearch, error) {
	c := columnsOf(t.Schema)
	if c.body == "" || len(c.times) == 0 {
		return nil, fmt.Errorf("table %s holds no logs: it lacks a column for their body or their time", t.Name)
	}
	wanted, err := q.condition(c)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	s := &logSearch{Table: t, wanted: wanted, reader: newLogReader(c)}
	s.scan = scanner.Scan{
		Columns: table.Only(t.Schema, slices.Concat(s.reader.reads(), s.wanted.reads)...),
		Period:  q.Period, Where: s.wanted.where,
	}
	return s, nil
}

func (q LogQuery) condition(c *columns) (condition, error) {
	var conditions []condition
	if c.signal != "" {
		conditions = append(conditions, textIs(c.signal, "logs"))
	}
	if q.Severity > 0 {
		conditions = append(conditions, c.atLeast(q.Severity))
	}
	if len(q.TraceIDs) > 0 {
		conditions = append(conditions, c.ofTraces(q.TraceIDs))
	}
	shared, err := c.from(q.Services, q.Attributes)
	conditions = append(conditions, shared...)
	for _, text := range q.Texts {
		holdsText := Containing(text)
		conditions = append(conditions, either(textMeets(c.body, holdsText), c.someAttribute(anyText, holdsText)))
	}
	return allOf(conditions...), err
}

func (s *logSearch) newest(ctx context.Context, limit int, deliver Deliver) error {
	var kept logHeap
	floor := func() time.Time {
		if len(kept) < limit {
			return time.Time{}
		}
		return kept[0].Time
	}
	visit := func(batch arrow.RecordBatch, live []int32, start Place) error {
		timeOf, isWanted, read := s.reader.timesOf(batch), s.wanted.over(batch), s.reader.over(batch)
		// Later rows tend to be newer. Taking them first saves copying the ones that they would displace.
		for _, row := range slices.Backward(live) {
			at := start.Of(row, timeOf(int(row)))
			if len(kept) == limit && at.Compare(kept[0].Place) < 0 || !isWanted(int(row)) {
				continue
			}
			if len(kept) == limit {
				heap.Pop(&kept)
			}
			heap.Push(&kept, read(int(row), at))
		}
		return nil
	}
	if err := s.NewestFirst(ctx, s.scan, floor, visit); err != nil || len(kept) == 0 {
		return err
	}
	logs := make([]Log, len(kept))
	for i := range logs {
		logs[i] = *heap.Pop(&kept).(*Log)
	}
	return deliver(logs)
}
