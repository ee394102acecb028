package waterfall

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
)

// Arrange puts each span's logs and children after it, in order of time.
// What has no parent in the trace stands at the top level.
func Arrange(items []Item) []Item {
	items = slices.Clone(items)
	slices.SortFunc(items, func(a, b Item) int {
		return cmp.Or(a.Start.Compare(b.Start), strings.Compare(a.SpanID, b.SpanID), strings.Compare(a.Text, b.Text))
	})
	parent := func(item Item) string {
		if item.IsSpan {
			return item.Parent
		}
		return item.SpanID
	}
	spans, children := map[string]bool{}, map[string][]int{}
	for i, item := range items {
		spans[item.SpanID] = spans[item.SpanID] || item.IsSpan && item.SpanID != ""
		children[parent(item)] = append(children[parent(item)], i)
	}
	var arranged []Item
	placed := make([]bool, len(items))
	var place func(i, depth int)
	place = func(i, depth int) {
		if placed[i] {
			return
		}
		placed[i], items[i].Depth = true, depth
		arranged = append(arranged, items[i])
		if items[i].IsSpan && items[i].SpanID != "" {
			for _, child := range children[items[i].SpanID] {
				place(child, depth+1)
			}
		}
	}
	for i, item := range items {
		if !spans[parent(item)] {
			place(i, 0)
		}
	}
	for i := range items {
		place(i, 0) // spans that are each other's parents
	}
	return arranged
}

// Duration is how long a span took; zero for a log, or a span with no end.
func (item Item) Duration() time.Duration {
	if item.Start.IsZero() {
		return 0
	}
	return max(item.End.Sub(item.Start), 0)
}

// Draw prints arranged items for a terminal of the given width.
func Draw(to io.Writer, id string, items []Item, width int) {
	var first, last time.Time
	spans, labelWidth := 0, 0
	labels := make([]string, len(items))
	for i, item := range items {
		if !item.Start.IsZero() && (first.IsZero() || item.Start.Before(first)) {
			first = item.Start
		}
		if end := item.Start.Add(item.Duration()); end.After(last) {
			last = end
		}
		labels[i] = strings.Repeat("  ", min(item.Depth, 12)) + render.Safe(label(item))
		labelWidth = max(labelWidth, runewidth.StringWidth(labels[i]))
		if item.IsSpan {
			spans++
		}
	}
	const durationWidth = 10
	labelWidth = min(labelWidth, max(width*3/5, 30))
	barWidth, total := max(width-labelWidth-durationWidth-3, 10), max(last.Sub(first), 1)
	column := func(t time.Time) int {
		return min(max(int(float64(barWidth)*float64(t.Sub(first))/float64(total)), 0), barWidth-1)
	}
	fmt.Fprintf(to, "Trace %s at %s: %d spans and %d logs in %s\n\n",
		id, first.Format(time.RFC3339), spans, len(items)-spans, rounded(total))
	for i, item := range items {
		bar, took := "◆", ""
		if item.IsSpan {
			length := column(item.Start.Add(item.Duration())) - column(item.Start)
			bar, took = strings.Repeat("█", max(length, 0)+1), rounded(item.Duration())
		}
		fmt.Fprintf(to, "%s %s  %s%s\n",
			runewidth.FillRight(runewidth.Truncate(labels[i], labelWidth, "…"), labelWidth),
			runewidth.FillLeft(took, durationWidth), strings.Repeat(" ", column(item.Start)), bar)
	}
}

func label(item Item) string {
	if !item.IsSpan {
		return strings.Join(strings.Fields("· "+item.Status), " ") + " " + item.Text
	}
	text := item.Text
	if item.Service != "" {
		text = item.Service + ": " + text
	}
	if item.Status == "Error" {
		return strings.TrimSpace(text + " ✗ " + cmp.Or(item.Message, "Error"))
	}
	return text
}

// rounded keeps about three digits.
func rounded(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
