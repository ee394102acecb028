// Package presence finds out which records of some requests a table has, by looking at its rows.
//
// A row is known by a hash of its cells, and each stored row accounts for one record. In a table without the time of
// ingest, that may be an equal record of another request.
package presence

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// rowMemory is the most that the converted rows take at once.
const rowMemory = 4 << 20

// Search looks for the rows of some requests in one table.
type Search struct {
	in        *table.Snapshot
	layout    *rows.Layout
	converter *rows.Converter
	columns   *arrow.Schema
	clock     string // the column that narrows the scan, if there is one
	seed      maphash.Seed

	sought [][]uint64 // the hash of each request's rows
	found  [][]bool   // in the same places
	times  map[time.Time]bool
}

// NewSearch returns a search for requests that were accepted on some days. It has none yet.
func NewSearch(in *table.Snapshot, layout *rows.Layout, days map[vector.Day]bool) *Search {
	mayHold := func(f table.File) bool { return f.IngestDay == table.NoDay || days[f.IngestDay] }
	s := &Search{
		in: in.WithFiles(table.Select(in.Files, mayHold)), layout: layout, seed: maphash.MakeSeed(),
		converter: rows.NewConverter(layout, func(rows.Problem) {}), times: map[time.Time]bool{},
	}
	s.columns = arrow.NewSchema(slices.DeleteFunc(layout.Schema.Fields(), s.mayDiffer), nil)
	if clocks := role.Columns(s.columns, role.IngestTime, role.RecordTime, role.EventTime); len(clocks) > 0 {
		s.clock = clocks[0]
	}
	return s
}

// mayDiffer reports whether a record's stored row need not have the cell that it would get now.
// The column is then a new one, or is derived from others in a way that releases may change.
func (s *Search) mayDiffer(column arrow.Field) bool {
	switch r := role.Of(column); {
	case r == role.EventDate, r == role.Series, r == role.Bulky:
		return true
	case r == role.EventTime && role.Has(s.layout.Schema, role.IngestTime):
		return true
	}
	isLacking := func(f table.File) bool { return s.in.Lacks(f, column) }
	return !s.in.Schema.HasField(column.Name) || slices.ContainsFunc(s.in.Files, isLacking)
}

// Add makes the search look for the records of a request that the table takes. Requests are numbered from zero.
func (s *Search) Add(r *request.Request) {
	var hashes []uint64
	for next, done := 0, false; !done; {
		s.converter.Reset()
		next, done = s.converter.Append(r, next, rowMemory)
		batch := s.converter.Batch()
		clock, hash := vector.Named(batch, s.clock), s.hasher(batch)
		for row := range s.converter.Rows() {
			s.times[role.TimeAt(clock, row)] = true
			hashes = append(hashes, hash(row))
		}
	}
	s.sought = append(s.sought, hashes)
}

func (s *Search) hasher(batch arrow.RecordBatch) func(row int) uint64 {
	var columns []arrow.Array
	for _, field := range s.columns.Fields() {
		columns = append(columns, vector.Named(batch, field.Name))
	}
	var text []byte
	return func(row int) uint64 {
		text = text[:0]
		for _, column := range columns {
			text = fmt.Appendf(text, "%v\x00", vector.Value(column, row))
		}
		return maphash.Bytes(s.seed, text)
	}
}

// Run scans the table, and calls step for each batch of rows.
func (s *Search) Run(ctx context.Context, step func()) error {
	stored := map[uint64]int{}
	for _, hash := range slices.Concat(s.sought...) {
		stored[hash] = 0
	}
	if err := s.count(ctx, stored, step); err != nil {
		return err
	}
	s.found = make([][]bool, len(s.sought))
	for i, hashes := range s.sought {
		for _, hash := range hashes {
			s.found[i] = append(s.found[i], stored[hash] > 0)
			stored[hash]--
		}
	}
	return nil
}

// count counts the table's rows under the hashes that the map has.
func (s *Search) count(ctx context.Context, stored map[uint64]int, step func()) error {
	if len(stored) == 0 || s.columns.NumFields() == 0 {
		return nil
	}
	scan := scanner.Scan{Files: s.in.Files, Columns: s.columns, Where: s.during(), Borrows: true}
	return scanner.EachBatch(ctx, s.in, scan, func(batch arrow.RecordBatch, live []int32) error {
		step()
		clock, hash := vector.Named(batch, s.clock), s.hasher(batch)
		for _, row := range live {
			if !s.times[role.TimeAt(clock, int(row))] {
				continue
			}
			known := hash(int(row))
			if _, isSought := stored[known]; isSought {
				stored[known]++
			}
		}
		return nil
	})
}

// during holds for at least the rows that are sought, in terms that statistics can answer.
func (s *Search) during() expr.Expr {
	if s.clock == "" {
		return nil
	}
	times, holds := slices.SortedFunc(maps.Keys(s.times), time.Time.Compare), expr.Or()
	if times[0].IsZero() {
		times, holds = times[1:], expr.IsNull(s.clock)
	}
	if len(times) == 0 {
		return holds
	}
	period := table.Period{Since: times[0], Until: times[len(times)-1].Add(time.Second)}
	return expr.Or(holds, period.In(table.Only(s.columns, s.clock).Field(0)))
}

// HasAll reports whether Run has found all that was sought of a request.
func (s *Search) HasAll(number int) bool { return !slices.Contains(s.found[number], false) }

// Lacked returns the records of a request that Run has not found. It is given the request again.
func (s *Search) Lacked(number int, r *request.Request) *request.Request {
	found, row := s.found[number], rows.Row{Report: func(rows.Problem) {}}
	return r.Filter(func(record *request.Record) (isLacked bool) {
		row.Record = *record
		if s.layout.TakesRow(&row) {
			isLacked, found = !found[0], found[1:]
		}
		return isLacked
	})
}
