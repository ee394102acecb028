package waterfall

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Style says how to draw.
type Style struct {
	// Width is that of the terminal.
	Width int
	// Failure and Detail may colour a line: that of something that failed, and one below a bar.
	Failure, Detail func(string) string
}

// row is a line of the waterfall, with the lines below it. Its label may be cut, but those never are.
type row struct {
	depth    int
	label    string
	start    time.Time
	duration time.Duration
	mark     string // in place of a bar
	failed   bool
	details  []string
}

// Draw prints arranged items.
func Draw(to io.Writer, id string, items []Item, style Style) {
	var rows []row
	spans := 0
	for _, item := range items {
		rows = append(rows, rowOf(item))
		for _, event := range item.Events {
			rows = append(rows, rowOfEvent(event, item))
		}
		if item.IsSpan {
			spans++
		}
	}
	c := newChart(items, rows, style)
	fmt.Fprintf(to, "Trace %s at %s: %s and %s in %s\n\n", id, c.first.Format(time.RFC3339),
		english.Plural(spans, "span", ""), english.Plural(len(items)-spans, "log", ""), rounded(c.total))
	for _, r := range rows {
		c.draw(to, r)
	}
}

func rowOf(item Item) row {
	r := row{depth: item.Depth, start: item.Start, details: attributeLines(item.Attributes)}
	if !item.IsSpan {
		r.label, r.mark = strings.Join(strings.Fields("· "+item.Status), " ")+" "+item.Text, "◆"
		return r
	}
	r.label, r.duration, r.failed = item.Text, item.Duration(), item.Status == records.FailedStatus
	if item.Service != "" {
		r.label = item.Service + ": " + r.label
	}
	if r.failed {
		r.label = strings.TrimSpace(r.label + " ✗ " + cmp.Or(item.Message, "Error"))
	}
	return r
}

// The attributes of an exception, as OpenTelemetry's conventions name them.
const exceptionType, exceptionMessage, exceptionStack = "exception.type", "exception.message", "exception.stacktrace"

func rowOfEvent(event records.Event, span Item) row {
	r := row{depth: span.Depth + 1, label: "◇ " + event.Name, start: cmp.Or(event.Time, span.Start), mark: "◇"}
	others := slices.DeleteFunc(slices.Clone(event.Attributes), func(a attribute.Pair) bool {
		return a.Key == exceptionType || a.Key == exceptionMessage || a.Key == exceptionStack
	})
	r.failed = event.Name == "exception" || len(others) < len(event.Attributes)
	kind, message := event.Attributes.Get(exceptionType), event.Attributes.Get(exceptionMessage)
	if kind != "" && message != "" {
		kind += ": "
	}
	headline, stack := lines(kind+message), lines(event.Attributes.Get(exceptionStack))
	if len(stack) >= len(headline) && slices.Equal(stack[:len(headline)], headline) {
		headline = nil // Many runtimes begin the stack with it.
	}
	r.details = slices.Concat(headline, stack, attributeLines(others))
	return r
}

// lines splits a stranger's text at its line ends, and escapes the other control characters.
func lines(text string) (split []string) {
	for line := range strings.Lines(text) {
		split = append(split, render.Safe(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return split
}

func attributeLines(attributes attribute.List) (details []string) {
	for _, a := range attributes {
		details = append(details, render.Safe(a.Key+" = "+a.Value))
	}
	slices.Sort(details)
	return details
}

func (r row) indent() string { return strings.Repeat("  ", min(r.depth, 12)) }
func (r row) text() string   { return r.indent() + render.Safe(r.label) }

// chart is the scale that all rows share.
type chart struct {
	Style
	first                time.Time
	total                time.Duration
	labelWidth, barWidth int
}

const durationWidth = 10

func newChart(items []Item, rows []row, style Style) chart {
	c := chart{Style: style}
	var last time.Time
	for _, item := range items {
		if !item.Start.IsZero() && (c.first.IsZero() || item.Start.Before(c.first)) {
			c.first = item.Start
		}
		if end := item.Start.Add(item.Duration()); end.After(last) {
			last = end
		}
	}
	for _, r := range rows {
		c.labelWidth = max(c.labelWidth, runewidth.StringWidth(r.text()))
	}
	c.labelWidth = min(c.labelWidth, max(c.Width*3/5, 30))
	c.barWidth, c.total = max(c.Width-c.labelWidth-durationWidth-3, 10), max(last.Sub(c.first), 0)
	return c
}

func (c chart) column(t time.Time) int {
	return min(max(int(float64(c.barWidth)*float64(t.Sub(c.first))/float64(max(c.total, 1))), 0), c.barWidth-1)
}

func (c chart) draw(to io.Writer, r row) {
	bar, took := r.mark, ""
	if bar == "" {
		length := c.column(r.start.Add(r.duration)) - c.column(r.start)
		bar, took = strings.Repeat("█", max(length, 0)+1), rounded(r.duration)
	}
	line := fmt.Sprintf("%s %s  %s%s",
		runewidth.FillRight(runewidth.Truncate(r.text(), c.labelWidth, "…"), c.labelWidth),
		runewidth.FillLeft(took, durationWidth), strings.Repeat(" ", c.column(r.start)), bar)
	if r.failed && c.Failure != nil {
		line = c.Failure(line)
	}
	fmt.Fprintln(to, line)
	for _, detail := range r.details {
		// An exception's message and stack are what the reader came for.
		if isException := r.failed && r.mark != ""; !isException && c.Detail != nil {
			detail = c.Detail(detail)
		}
		fmt.Fprintf(to, "%s  │ %s\n", r.indent(), detail)
	}
}

// rounded keeps about three digits.
func rounded(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
