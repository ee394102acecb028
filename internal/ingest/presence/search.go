// Package presence finds out which records of some requests a table has, by looking at its rows.
//
// A row is known by a hash of the cells that tell one record from another. Each stored row accounts for one record.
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
	layout    *rows.Layout
	converter *rows.Converter
	columns   *arrow.Schema
	clock     string // the column that narrows the scan, if there is one
	seed      maphash.Seed

	sought [][]uint64 // the hash of each request's rows
	found  [][]bool   // in the same places
	times  map[time.Time]bool
	days   map[vector.Day]bool // of ingest
}

// NewSearch returns a search for no requests.
func NewSearch(layout *rows.Layout) *Search {
	s := &Search{
		layout: layout, converter: rows.NewConverter(layout, func(rows.Problem) {}), seed: maphash.MakeSeed(),
		times: map[time.Time]bool{}, days: map[vector.Day]bool{},
	}
	clocks := role.Columns(layout.Schema, role.IngestTime, role.RecordTime, role.SpanStart, role.EventTime)
	if len(clocks) > 0 {
		s.clock = clocks[0]
	}
	s.columns = tellingColumns(layout.Schema, s.clock)
	return s
}

// tellingColumns leaves out what a ready-made schema derives, since releases may differ in that.
func tellingColumns(schema *arrow.Schema, clock string) *arrow.Schema {
	if !role.Has(schema, role.Attributes) {
		return table.Without(schema, rows.DateColumn)
	}
	names := role.Columns(schema, role.RecordTime, role.SpanStart, role.Service, role.Resource, role.Attributes,
		role.MetricName, role.SpanID, role.SpanName, role.Body, role.Status)
	return table.Only(schema, append(names, clock)...)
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
	s.days[vector.DayOf(r.Time)] = true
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

// Run scans the table, unless there is nothing to look for. It may be called again after an error.
func (s *Search) Run(ctx context.Context, open func(context.Context) (*table.Snapshot, error)) error {
	stored := map[uint64]int{}
	for _, hash := range slices.Concat(s.sought...) {
		stored[hash] = 0
	}
	if len(stored) > 0 {
		snapshot, err := open(ctx)
		if err == nil {
			err = s.count(ctx, snapshot, stored)
		}
		if err != nil {
			return err
		}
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
func (s *Search) count(ctx context.Context, from *table.Snapshot, stored map[uint64]int) error {
	mayHold := func(f table.File) bool { return f.IngestDay == table.NoDay || s.days[f.IngestDay] }
	scan := scanner.Scan{Files: table.Select(from.Files, mayHold), Columns: s.columns, Where: s.during(), Borrows: true}
	return scanner.EachBatch(ctx, from, scan, func(batch arrow.RecordBatch, live []int32) error {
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
	if s.times[time.Time{}] { // Some row has no time.
		return nil
	}
	times := slices.SortedFunc(maps.Keys(s.times), time.Time.Compare)
	period := table.Period{Since: times[0], Until: times[len(times)-1].Add(time.Second)}
	return period.In(table.Only(s.columns, s.clock).Field(0))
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
