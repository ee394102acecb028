package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// bar is one exporter's figures on one workload.
type bar struct {
	workload, exporter string
	cpu, bytes         float64
}

// writeChart draws CPU and stored bytes side by side. Each workload has its own scale.
func writeChart(path string, bars []bar) error {
	const left, panel, length, line = 210, 270, 200, 20
	var body strings.Builder
	text := func(x, y int, style, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, style, html.EscapeString(content))
	}
	const bold = ` font-weight="bold"`
	text(left, line, bold, "CPU, µs per record")
	text(left+panel, line, bold, "Stored bytes per record")
	y := line
	for i, b := range bars {
		var most bar
		for _, other := range bars {
			if other.workload == b.workload {
				most.cpu, most.bytes = max(most.cpu, other.cpu), max(most.bytes, other.bytes)
			}
		}
		y += line
		if i == 0 || bars[i-1].workload != b.workload {
			y += line / 2
			text(10, y, bold, b.workload)
		}
		text(left-10, y, ` text-anchor="end"`, b.exporter)
		colour := "#b4c0ca"
		if b.exporter == "lakehouse" {
			colour = "#08688f"
		}
		for side, pair := range [][2]float64{{b.cpu, most.cpu}, {b.bytes, most.bytes}} {
			x, width := left+side*panel, int(length*pair[0]/pair[1])
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="14" fill="%s"/>`+"\n", x, y-12, width, colour)
			text(x+width+6, y, "", fmt.Sprintf("%.1f", pair[0]))
		}
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"
 font-family="sans-serif" font-size="13" fill="#17232e">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`
	return os.WriteFile(path, fmt.Appendf(nil, frame, left+2*panel, y+line, &body), 0o644)
}
