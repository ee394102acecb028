package vector

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"
)

// Sort orders rows of a Builder's batch by the named columns; missing ones are passed over. Nulls
// come first, and rows that tie keep their order. Equal maps end up together, in the order of a hash.
func Sort(batch arrow.RecordBatch, rows []int32, by []string) {
	var keys [][]int64
	for _, name := range by {
		column := Named(batch, name)
		if column == nil || column.NullN() == column.Len() {
			continue
		}
		if shared, ok := column.(*array.Dictionary); ok {
			ranks, ids := rank(shared.Dictionary()), arrow.GetValues[int32](shared.Data(), 1)
			keys = append(keys, keysBy(column, func(i int) int64 { return ranks[ids[i]] }))
		} else {
			keys = append(keys, sortKeys(column))
		}
	}
	sortBy(rows, make([]int32, len(rows)), keys)
}

// sortBy sorts by the first key, and then each run of ties by the others. Spare is as long as rows.
func sortBy(rows, spare []int32, keys [][]int64) {
	if len(keys) == 0 || len(rows) < 2 {
		return
	}
	if len(rows) < radix/4 {
		slices.SortStableFunc(rows, func(a, b int32) int {
			for _, key := range keys {
				if key[a] != key[b] {
					return cmp.Compare(key[a], key[b])
				}
			}
			return 0
		})
		return
	}
	key := keys[0]
	radixSort(rows, spare, key)
	for start, end := 0, 1; end <= len(rows); end++ {
		if end == len(rows) || key[rows[end]] != key[rows[start]] {
			sortBy(rows[start:end], spare[start:end], keys[1:])
			start = end
		}
	}
}

const radixBits, radix = 11, 1 << 11

// radixSort takes a pass for each digit in which the keys differ: one for services, and three for an hour's times.
func radixSort(rows, spare []int32, key []int64) {
	least, greatest := key[rows[0]], key[rows[0]]
	for _, row := range rows {
		least, greatest = min(least, key[row]), max(greatest, key[row])
	}
	for shift := 0; shift < bits.Len64(uint64(greatest-least)); shift += radixBits {
		digit := func(row int32) uint64 { return uint64(key[row]-least) >> shift % radix }
		var next [radix + 1]int32
		for _, row := range rows {
			next[digit(row)+1]++
		}
		for d := range radix {
			next[d+1] += next[d]
		}
		for _, row := range rows {
			spare[next[digit(row)]] = row
			next[digit(row)]++
		}
		copy(rows, spare)
	}
}

// nullKey is below every other.
const nullKey = math.MinInt64

func keysBy(column arrow.Array, key func(i int) int64) []int64 {
	keys, full := make([]int64, column.Len()), column.NullN() == 0
	for i := range keys {
		keys[i] = nullKey
		if full || column.IsValid(i) {
			keys[i] = key(i)
		}
	}
	return keys
}

// sortKeys gives each cell of a column that is not text a number, which is the same in any batch.
func sortKeys(column arrow.Array) []int64 {
	switch column := column.(type) {
	case *array.Map:
		return keysBy(column, mapHasher(column))
	case *array.Int64, *array.Timestamp:
		values := arrow.GetValues[int64](column.Data(), 1)
		if column.NullN() == 0 {
			return values
		}
		return keysBy(column, func(i int) int64 { return values[i] })
	}
	return keysBy(column, func(i int) int64 {
		n, _ := Int(column, i)
		return n
	})
}

// mapHasher returns a function that hashes the values of a map. The hash's first bits depend only on the
// first values, so that maps that begin alike stay close. Those are one resource's series, which share their times.
func mapHasher(column *array.Map) func(i int) int64 {
	items := column.Items()
	var hashes []uint64
	var ids []int32
	if shared, ok := items.(*array.Dictionary); ok && items.NullN() == 0 {
		items, ids = shared.Dictionary(), arrow.GetValues[int32](shared.Data(), 1)
	} else {
		ids = Sequence(nil, items.Len())
	}
	var memo Memo[uint64]
	hash := memo.Over(items, xxh3.HashString)
	for i := range items.Len() {
		hashes = append(hashes, 0)
		if items.IsValid(i) {
			hashes[i] = hash(i)
		}
	}
	hashOf := func(sum uint64, values []int32) uint64 {
		for _, id := range values {
			sum = bits.RotateLeft64(sum, 7) + hashes[id]
		}
		return sum
	}
	return func(i int) int64 {
		start, end := column.ValueOffsets(i)
		values := ids[start:end]
		half := len(values) / 2
		most := max(half, len(values)-2)
		first := hashOf(0, values[:half])
		second := hashOf(first, values[half:most])
		whole := hashOf(second, values[most:])
		return int64(first>>48<<39 | second>>48<<23 | whole>>41)
	}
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
