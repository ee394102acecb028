// Package usage tells what a table's stored bytes are spent on.
//
// Days come from the table's list of files, and columns from their footers (footers.go). Services and attributes
// share pages, and so have no size of their own. For those, row groups are read, all or a sample (sample.go), and each
// one's stored bytes are divided in the proportions in which its parts compress alone (services.go, attributes.go).
package usage

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// By is what the bytes are divided by.
type By string

// The ways to divide.
const (
	Table     By = "table"
	Day       By = "day"
	Column    By = "column"
	Service   By = "service"
	Attribute By = "attribute"
)

// Ways lists them.
var Ways = []By{Table, Day, Column, Service, Attribute}

// DefaultSampleRows takes a few seconds to read and weigh.
const DefaultSampleRows = 2_000_000

// Options say what to measure.
type Options struct {
	By By
	// Period leaves out other rows. A file that it cuts counts with the share of its rows that lie in it.
	Period table.Period
	// SampleRows, above zero, is about how many rows are read of a table that has more.
	SampleRows int64
	Progress   table.Progress
}

// Line is one day, column, service or attribute of a table, or the whole of it.
type Line struct {
	// Name is empty for the rows that have no day or service.
	Name        string
	Rows, Bytes int64
	// Margin is how far the choice of the sample may have put Bytes off, at 95% confidence.
	Margin int64
	// Distinct counts an attribute's values in the rows that were read.
	Distinct int64
}

// Report is the measure of one table.
type Report struct {
	Lines []Line
	// Total covers the rows in the period, and Files counts the files that have any.
	Total Line
	Files int
	// Of the row groups that had to be read, SampledGroups were. Both are zero unless that was a sample.
	SampledGroups, Groups int
}

// Measure divides a table's bytes. The lines are in order of name.
func Measure(ctx context.Context, t *table.Snapshot, options Options) (report Report, _ error) {
	if err := t.FirstFault(); err != nil {
		return report, err
	}
	m := &measure{Options: options, table: t, tallies: map[string]*tally{}}
	if err := m.findFiles(ctx); err != nil {
		return report, err
	}
	var total tally
	for _, f := range m.files {
		total.add(float64(f.rows), f.bytes())
	}
	report.Total, report.Files = total.line(t.Name), len(m.files)
	var err error
	switch options.By {
	case Table:
		m.tallies[t.Name] = &total
	case Day:
		m.byDay()
	case Column:
		err = m.byColumn(ctx)
	case Service:
		err = m.byService(ctx)
	case Attribute:
		err = m.byAttribute(ctx)
	}
	if err != nil {
		return report, err
	}
	for _, name := range slices.Sorted(maps.Keys(m.tallies)) {
		line := m.tallies[name].line(name)
		line.Margin = m.sample.margin(m.tallies[name])
		report.Lines = append(report.Lines, line)
	}
	report.SampledGroups, report.Groups = m.sample.chosen, m.sample.among
	return report, nil
}

// measure is one call of Measure.
type measure struct {
	Options
	table   *table.Snapshot
	files   []file
	sample  sampling
	tallies map[string]*tally
}

// tally adds up a Line.
type tally struct {
	rows, bytes float64
	// drawn is the part of the bytes that a sample gave, and squares adds up the square of each draw's part.
	drawn, squares float64
	distinct       distinct
}

func (t *tally) add(rows, bytes float64) {
	t.rows += rows
	t.bytes += bytes
}

func (t *tally) line(name string) Line {
	return Line{Name: name, Rows: round(t.rows), Bytes: round(t.bytes), Distinct: t.distinct.count()}
}

func round(x float64) int64 { return int64(math.Round(x)) }

// tally copies a new name, which may share a batch's memory.
func (m *measure) tally(name string) *tally {
	t := m.tallies[name]
	if t == nil {
		t = &tally{}
		m.tallies[strings.Clone(name)] = t
	}
	return t
}

// file is one that has rows in the period.
type file struct {
	table.File
	rows, allRows int64 // in the period, and in all; neither counts deleted ones
}

// share returns how much of the file counts.
func (f file) share() float64 {
	if f.rows == f.allRows {
		return 1
	}
	return float64(f.rows) / float64(f.allRows)
}

func (f file) bytes() float64 { return f.share() * float64(f.Size) }

// findFiles reads only the files whose statistics do not tell their rows in the period.
func (m *measure) findFiles(ctx context.Context) error {
	within := m.table.WithFiles(m.table.Within(m.Period))
	uncounted := table.Select(within.Files, func(f table.File) bool { _, known := f.Rows(); return !known })
	allRows, err := m.countRows(ctx, uncounted, table.Period{})
	if err != nil {
		return err
	}
	isCut := map[string]bool{}
	for _, outside := range []table.Period{{Until: m.Period.Since}, {Since: m.Period.Until}} {
		for _, f := range within.Within(outside) {
			isCut[f.Key] = isCut[f.Key] || outside != table.Period{}
		}
	}
	rows, err := m.countRows(ctx, table.Select(within.Files, func(f table.File) bool { return isCut[f.Key] }), m.Period)
	for _, f := range within.Files {
		stated, _ := f.Rows()
		counted := file{File: f, rows: rows[f.Key], allRows: stated + allRows[f.Key]}
		if !isCut[f.Key] {
			counted.rows = counted.allRows
		}
		if counted.share() > 0 {
			m.files = append(m.files, counted)
		}
	}
	return err
}

// countRows returns the rows of a period, by the file's key.
func (m *measure) countRows(ctx context.Context, files []table.File, period table.Period) (map[string]int64, error) {
	counts := map[string]int64{}
	scan := scanner.Scan{Files: files, Columns: withRowID(nil), Period: period, Progress: m.Progress}
	for f, read := range scanner.EachFile(ctx, m.table, scan) {
		err := read(func(_ arrow.RecordBatch, live []int32) error {
			counts[f.Key] += int64(len(live))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func withRowID(fields []arrow.Field) *arrow.Schema {
	return arrow.NewSchema(append(fields, table.RowID), nil)
}

func (m *measure) byDay() {
	for _, f := range m.files {
		day := ""
		if f.Date != table.NoDay {
			day = f.Date.String()
		}
		m.tally(day).add(float64(f.rows), f.bytes())
	}
}
