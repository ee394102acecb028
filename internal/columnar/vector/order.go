package vector

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Sort orders rows of a Builder's batch by the named columns; missing ones are
// passed over. Equal maps end up together, though in no meaningful order.
func Sort(batch arrow.RecordBatch, rows []int32, by []string) {
	var keys [][]int64
	for _, name := range by {
		if column := Named(batch, name); column != nil && column.NullN() < column.Len() {
			keys = append(keys, sortKeys(column))
		}
	}
	slices.SortFunc(rows, func(a, b int32) int {
		for _, key := range keys {
			if key[a] != key[b] {
				return cmp.Compare(key[a], key[b])
			}
		}
		return cmp.Compare(a, b)
	})
}

func sortKeys(column arrow.Array) []int64 {
	keys := make([]int64, column.Len())
	key := func(i int) int64 {
		n, _ := Int(column, i)
		return n
	}
	switch column := column.(type) {
	case *array.Dictionary:
		ranks := rank(column.Dictionary())
		key = func(i int) int64 { return ranks[column.GetValueIndex(i)] }
	case *array.Map:
		ids := arrow.GetValues[int32](column.Items().Data(), 1)
		seen := Dictionary{exact: true, binary: true, owner: &Builder{}}
		key = func(i int) int64 {
			start, end := column.ValueOffsets(i)
			return int64(seen.AddBytes(arrow.GetBytes(ids[start:end])))
		}
	}
	for i := range keys {
		keys[i] = math.MinInt64
		if column.IsValid(i) {
			keys[i] = key(i)
		}
	}
	return keys
}

// rank gives each entry its place in order. Equal entries share one.
func rank(entries arrow.Array) []int64 {
	compare := func(a, b int32) int { return strings.Compare(Text(entries, int(a)), Text(entries, int(b))) }
	order := Sequence(nil, entries.Len())
	slices.SortFunc(order, compare)
	ranks := make([]int64, len(order))
	for i, id := range order {
		ranks[id] = int64(i)
		if i > 0 && compare(order[i-1], id) == 0 {
			ranks[id] = ranks[order[i-1]]
		}
	}
	return ranks
}
