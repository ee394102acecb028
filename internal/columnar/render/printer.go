package render

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"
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

// Printer prints rows. Its errors come from Close.
type Printer struct {
	// Width, above zero, is the terminal's. A wider table is cut to fit, or printed vertically.
	Width int
	// Vertical prints a table with each value whole, on a line of its own.
	Vertical bool

	format      Format
	names       []string
	out         *bufio.Writer
	csv         *csv.Writer
	page        [][]string
	numeric     []bool
	printedRows int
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

// Err returns the error of an earlier write, so that a long result can stop when nobody reads it.
func (p *Printer) Err() error {
	_, err := p.out.Write(nil)
	return err
}

// Close prints what is held back.
func (p *Printer) Close() error {
	if p.format == CSV {
		p.csv.Flush()
	}
	if p.format == Table && (len(p.page) > 0 || p.printedRows == 0) {
		p.printPage()
	}
	return p.out.Flush()
}
