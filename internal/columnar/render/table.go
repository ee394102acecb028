package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	// A table's columns are fitted to this many rows at a time, so that it streams.
	pageRows = 1000
	// widestPadding keeps one long value from padding every other row.
	widestPadding = 100
	// narrowestCut leaves room for an id or a time. A table that would have to be cut further prints vertically.
	narrowestCut = 36
	gutter       = "  "
)

// printPage prints the rows that are held back: as a table, cut to the terminal if need be, or vertically.
func (p *Printer) printPage() {
	header, widths := make([]string, len(p.names)), make([]int, len(p.names))
	for i, name := range p.names {
		header[i] = Safe(name)
		widths[i] = runewidth.StringWidth(header[i])
		for _, cells := range p.page {
			widths[i] = max(widths[i], runewidth.StringWidth(cells[i]))
		}
	}
	limit := p.columnLimit(widths)
	isCut := p.Width > 0 && slices.ContainsFunc(widths, func(width int) bool { return width > limit })
	// A single row has room to show its values whole.
	tooWide := isCut && (limit < narrowestCut || p.printedRows+len(p.page) == 1)
	if len(p.page) > 0 && (p.Vertical || tooWide) {
		p.printVertically(header)
	} else {
		p.printAcross(header, widths, max(limit, narrowestCut))
	}
	p.page, p.printedRows = nil, p.printedRows+len(p.page)
}

// columnLimit returns the greatest width that any column may have, if all are to fit.
func (p *Printer) columnLimit(widths []int) int {
	if p.Width <= 0 {
		return widestPadding
	}
	room := p.Width - len(gutter)*(len(widths)-1)
	for i, width := range slices.Sorted(slices.Values(widths)) {
		if share := room / (len(widths) - i); width > share {
			return share
		}
		room -= width
	}
	return p.Width
}

func (p *Printer) printAcross(header []string, widths []int, limit int) {
	rule := make([]string, len(widths))
	for i := range widths {
		widths[i] = min(widths[i], limit)
		rule[i] = strings.Repeat("─", widths[i])
	}
	for _, cells := range append([][]string{header, rule}, p.page...) {
		for i, cell := range cells {
			if p.Width > 0 {
				cell = runewidth.Truncate(cell, widths[i], "…")
			}
			if p.numeric[i] {
				cell = runewidth.FillLeft(cell, widths[i])
			} else if i < len(cells)-1 {
				cell = runewidth.FillRight(cell, widths[i])
			}
			cells[i] = cell
		}
		_, _ = p.out.WriteString(strings.Join(cells, gutter) + "\n")
	}
}

func (p *Printer) printVertically(header []string) {
	var width int
	for _, name := range header {
		width = max(width, runewidth.StringWidth(name))
	}
	for row, cells := range p.page {
		fmt.Fprintf(p.out, "── %d %s\n", p.printedRows+row+1, strings.Repeat("─", width))
		for i, cell := range cells {
			_, _ = p.out.WriteString(runewidth.FillRight(header[i], width) + gutter + cell + "\n")
		}
	}
}
