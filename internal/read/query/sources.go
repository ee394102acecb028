package query

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// source is a table that statements can name.
type source struct {
	// name is the one under which the scan function knows it.
	name string
	// word must stand in a statement that uses it.
	word string
	// views are the quoted names under which statements know it.
	views  []string
	period table.Period
	// open is nil for CSV files, which DuckDB reads by itself.
	open func(context.Context) (*table.Snapshot, error)

	viewed *arrow.Schema // the columns that its views have
}

// statement is what the scans of one statement share. It is safe for concurrent use.
type statement struct {
	ctx       context.Context
	options   Options
	sources   map[string]*source
	snapshots map[string]func() (*table.Snapshot, error) // each is taken once, when it is first needed
	filters   map[string]expr.Expr                       // set before the statement runs
	// isUnplanned says that the statement may have filters that could not be found.
	isUnplanned    bool
	tellUnfiltered sync.Once

	mu    sync.Mutex
	fault error
}

func newStatement(ctx context.Context, options Options, sources []*source) *statement {
	s := &statement{ctx: ctx, options: options, sources: map[string]*source{}}
	s.snapshots = map[string]func() (*table.Snapshot, error){}
	for _, from := range sources {
		if from.open == nil {
			continue
		}
		s.sources[from.name] = from
		s.snapshots[from.name] = sync.OnceValues(func() (*table.Snapshot, error) {
			snapshot, err := from.open(ctx)
			if err != nil {
				return nil, fmt.Errorf("table %s: %w", from.name, err)
			}
			return snapshot, nil
		})
	}
	return s
}

func (s *statement) snapshot(name string) (*table.Snapshot, error) {
	take, known := s.snapshots[name]
	if !known {
		return nil, fmt.Errorf("there is no table %q", name)
	}
	return take()
}

// Describe implements scanfunc.Tables.
func (s *statement) Describe(name string) (*arrow.Schema, int64, error) {
	t, err := s.snapshot(name)
	if err != nil {
		return nil, 0, err
	}
	return t.Schema, estimateRows(t.Files), nil
}

// estimateRows goes by the bytes of all files and the rows of a few, since it only helps to order joins.
func estimateRows(files []table.File) int64 {
	const sampled, usualRowBytes = 16, 30
	sample := files[:min(len(files), sampled)]
	rows, exact := table.RowsOf(sample)
	if !exact || rows == 0 {
		return table.SizeOf(files) / usualRowBytes
	}
	return int64(float64(rows) * float64(table.SizeOf(files)) / float64(max(table.SizeOf(sample), 1)))
}

// Scan implements scanfunc.Tables.
func (s *statement) Scan(name string, columns *arrow.Schema) (context.Context, *scanner.Scanner, error) {
	t, err := s.snapshot(name)
	if err != nil {
		return nil, nil, err
	}
	if s.isUnplanned && s.options.Unfiltered != nil && s.sources[name].period == (table.Period{}) {
		s.tellUnfiltered.Do(s.options.Unfiltered)
	}
	scan := scanner.Scan{
		Files: t.Files, Columns: columns, Period: s.sources[name].period, Where: expr.Sieved(s.filters[name]),
		Cache: s.options.Cache, Progress: s.tellProgress,
	}
	s.tellLacking(name, t, scan)
	return s.ctx, scanner.New(s.ctx, t, scan), nil
}

func (s *statement) tellProgress(done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Progress.Tell(done, total)
}

// Failed implements scanfunc.Tables.
func (s *statement) Failed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil {
		s.fault = err
	}
}

// explain puts a scan's own error, or the reason for a stop, in the place of DuckDB's words for it.
func (s *statement) explain(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		return ErrInterrupted
	case s.fault != nil:
		return s.fault
	}
	return err
}
