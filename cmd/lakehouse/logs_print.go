package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// logPrinter prints logs as they come. For people, each is one line, since a table's columns would wait for more.
type logPrinter struct {
	out  *output
	rows *render.Printer // nil for lines
	// cutAt is the width of a terminal on which attributes get only the room that the rest of their line leaves.
	cutAt int
	// isEvidence picks the attributes that may be why a log was found. Those are never cut.
	isEvidence               func(attribute.Pair) bool
	levelWidth, serviceWidth int
}

func newLogPrinter(
	out *output, format render.Format, q search.LogQuery, allAttributes, hasContext bool,
) *logPrinter {
	evidence := needle.AnyOf(q.Searches()...)
	p := &logPrinter{out: out, levelWidth: len("ERROR")}
	p.isEvidence = func(a attribute.Pair) bool { return evidence.Finds(a.Value) }
	if !allAttributes {
		p.cutAt = out.width
	}
	names := []string{"time", "service", "level", "body", "trace_id", "attributes", "span_id", "severity_number"}
	if hasContext {
		names = append(names, "is_match")
	}
	if format != render.Table {
		p.rows = render.NewPrinter(out, format, names...)
	}
	return p
}

// print leaves nothing in a buffer.
func (p *logPrinter) print(logs []search.Log) error {
	for _, log := range logs {
		p.widen(log)
	}
	for _, log := range logs {
		if p.rows != nil {
			p.rows.Row(valuesOf(log)...)
		} else {
			_, _ = p.out.WriteString(p.line("", log) + "\n")
		}
	}
	return p.flush()
}

// printPassages marks the matches, and parts the passages as grep does.
func (p *logPrinter) printPassages(passages []search.Passage) error {
	for _, log := range slices.Concat(passages...) {
		p.widen(log.Log)
	}
	for i, passage := range passages {
		if i > 0 && p.rows == nil {
			_, _ = p.out.WriteString(p.out.paint(faint, "--") + "\n")
		}
		for _, log := range passage {
			switch {
			case p.rows != nil:
				p.rows.Row(append(valuesOf(log.Log), log.IsMatch)...)
			case log.IsMatch:
				_, _ = p.out.WriteString(p.line(">", log.Log) + "\n")
			default:
				_, _ = p.out.WriteString(p.line(" ", log.Log) + "\n")
			}
		}
	}
	return p.flush()
}

func valuesOf(log search.Log) []any {
	return []any{
		log.Time, nullIfEmpty(log.Service), nullIfEmpty(log.Level), log.Body, nullIfEmpty(log.TraceID),
		log.Attributes.Map(), nullIfEmpty(log.SpanID), nullUnless(log.Severity > 0, int(log.Severity)),
	}
}

func (p *logPrinter) flush() error {
	if p.rows != nil {
		_ = p.rows.Close() // For CSV and JSON this only flushes, and the output keeps its error.
	}
	return p.out.Flush()
}

// One long name should not pad every other line.
const widestLevel, widestService = 8, 24

func (p *logPrinter) widen(log search.Log) {
	if p.rows == nil {
		p.levelWidth = max(p.levelWidth, min(len(log.Level), widestLevel))
		p.serviceWidth = max(p.serviceWidth, min(runewidth.StringWidth(log.Service), widestService))
	}
}

func (p *logPrinter) line(mark string, log search.Log) string {
	var painted []string
	width := 0
	add := func(c colour, text string) {
		if text == "" {
			return
		}
		painted = append(painted, p.out.paint(c, text))
		if p.cutAt > 0 {
			width += runewidth.StringWidth(text) + len(gap)
		}
	}
	add(yellow, mark)
	add(faint, log.Time.Format(exactTime))
	add(colourOf(log.Severity), runewidth.FillRight(render.Safe(cmp.Or(log.Level, "-")), p.levelWidth))
	add(cyan, runewidth.FillRight(render.Safe(cmp.Or(log.Service, "-")), p.serviceWidth))
	add(plain, render.Safe(log.Body))
	if log.TraceID != "" {
		add(faint, pair("trace_id", log.TraceID))
	}
	evidence, others := p.attributes(log)
	add(yellow, evidence)
	if p.cutAt > 0 {
		others = cutToRow(others, width, p.cutAt)
	}
	add(faint, others)
	return strings.Join(painted, gap)
}

const gap = "  "

// attributes begins with the record's own, which tell more than the resource's.
func (p *logPrinter) attributes(log search.Log) (evidence, others string) {
	var found, rest []string
	for _, a := range slices.Backward(log.Attributes) {
		switch {
		case a.Key == records.ServiceKey && a.Value == log.Service:
		case p.isEvidence(a):
			found = append(found, pair(a.Key, a.Value))
		default:
			rest = append(rest, pair(a.Key, a.Value))
		}
	}
	return strings.Join(found, " "), strings.Join(rest, " ")
}

// cutToRow shortens text that begins at a position, so that it ends in the terminal's row in which it begins.
func cutToRow(text string, position, width int) string {
	if position > len(gap) && position%width <= len(gap) { // The gap itself would begin a new row.
		return ""
	}
	return runewidth.Truncate(text, width-position%width, "…")
}

func pair(key, value string) string {
	if value == "" || strings.ContainsAny(value, ` "`) {
		value = strconv.Quote(value)
	}
	return render.Safe(key + "=" + value)
}

func colourOf(s records.Severity) colour {
	switch {
	case s >= records.LevelError:
		return red
	case s >= records.LevelWarn:
		return yellow
	}
	return plain
}
