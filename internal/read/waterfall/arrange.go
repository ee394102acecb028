package waterfall

import (
	"cmp"
	"slices"
	"strings"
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
