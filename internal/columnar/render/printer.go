package render

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Format is table, csv or json. It is a command-line flag.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

// Set reads a format's name.
func (f *Format) Set(name string) error {
	*f = Format(strings.ToLower(name))
	if *f != Table && *f != CSV && *f != JSON {
		return errors.New("use table, csv or json")
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's kind of value.
func (*Format) Type() string { return "format" }

// A table's columns are fitted to this many rows at a time, so that it streams.
const pageRows = 1000

// Printer prints rows. Its errors come from Close.
type Printer struct {
	format  Format
	names   []string
	out     *bufio.Writer
	csv     *csv.Writer
	page    [][]string
	numeric []bool
	printed bool
}

// NewPrinter starts a result with the given columns.
func NewPrinter(to io.Writer, format Format, names ...string) *Printer {
	p := &Printer{format: format, names: names, out: bufio.NewWriter(to), numeric: make([]bool, len(names))}
	if format == CSV {
		p.csv = csv.NewWriter(p.out)
		header := make([]any, len(names))
		for i, name := range names {
			header[i] = name
		}
		p.Row(header...)
	}
	return p
}

// Row prints a row.
func (p *Printer) Row(values ...any) {
	if p.format == JSON {
		_, _ = p.out.Write(append(Object(p.names, values), '\n'))
		return
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cell, isString := text(value)
		_, notNumber := strconv.ParseFloat(cell, 64)
		switch {
		case p.format == Table && value == nil:
			cells[i] = "NULL"
		case p.format == Table:
			cells[i] = Safe(cell)
			p.numeric[i] = !isString && notNumber == nil
		case isString && notNumber != nil && strings.IndexAny(strings.TrimLeft(cell, " \n"), "=+-@\t\r") == 0:
			cells[i] = "'" + SafeLines(cell) // A spreadsheet would run it as a formula.
		default:
			cells[i] = SafeLines(cell)
		}
	}
	if p.format == CSV {
		_ = p.csv.Write(cells)
		return
	}
	p.page = append(p.page, cells)
	if len(p.page) == pageRows {
		p.printPage()
	}
}

// widestPadding keeps one long value from padding every other row.
const widestPadding = 100

func (p *Printer) printPage() {
	header, rule := make([]string, len(p.names)), make([]string, len(p.names))
	widths := make([]int, len(p.names))
	for i, name := range p.names {
		header[i] = Safe(name)
		widths[i] = runewidth.StringWidth(header[i])
		for _, cells := range p.page {
			widths[i] = max(widths[i], min(runewidth.StringWidth(cells[i]), widestPadding))
		}
		rule[i] = strings.Repeat("─", widths[i])
	}
	for _, cells := range append([][]string{header, rule}, p.page...) {
		for i, cell := range cells {
			if p.numeric[i] {
				cells[i] = runewidth.FillLeft(cell, widths[i])
			} else if i < len(cells)-1 {
				cells[i] = runewidth.FillRight(cell, widths[i])
			}
		}
		_, _ = p.out.WriteString(strings.Join(cells, "  ") + "\n")
	}
	p.page, p.printed = nil, true
}

// Close prints what is held back.
func (p *Printer) Close() error {
	if p.format == CSV {
		p.csv.Flush()
	}
	if p.format == Table && (len(p.page) > 0 || !p.printed) {
		p.printPage()
	}
	return p.out.Flush()
}
