package vector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Classes sorts some rows of a batch into those that agree in some cells, so that work which depends only on these
// is done once for each class. It compares the numbers of a dictionary's entries, and never their texts.
// Rows that agree may so end up in different classes, but rows that differ never share one.
type Classes struct {
	// Of has the class of each row, in the order of the rows. It is below Count.
	Of    []int32
	Count int

	rows []int32
	// parts numbers the classes that the present step makes of the earlier ones.
	parts    map[part]int32
	last     part
	lastPart int32
}

type part struct {
	class, detail int32
	cell          int64
}

// Reset puts some rows in one class.
func (c *Classes) Reset(rows []int32) {
	c.rows, c.Of, c.Count = rows, slices.Grow(c.Of[:0], len(rows))[:len(rows)], 1
	clear(c.Of)
}

func (c *Classes) beginStep() { c.parts, c.last = map[part]int32{}, part{class: -1} }

func (c *Classes) classOf(p part) int32 {
	if p != c.last {
		class, isKnown := c.parts[p]
		if !isKnown {
			class = int32(c.Count)
			c.parts[p] = class
			c.Count++
		}
		c.last, c.lastPart = p, class
	}
	return c.lastPart
}

// SplitBy divides the classes by a column of texts or of whole numbers, which may be nil.
func (c *Classes) SplitBy(column arrow.Array) {
	if column == nil || column.NullN() == column.Len() {
		return
	}
	c.beginStep()
	if shared, isShared := column.(*array.Dictionary); isShared && column.NullN() == 0 {
		ids, class, id, found := arrow.GetValues[int32](shared.Data(), 1), int32(-1), int32(0), int32(0)
		for i, row := range c.rows { // Neighbours mostly agree, and this loop is all that a count by service costs.
			if c.Of[i] != class || ids[row] != id {
				class, id = c.Of[i], ids[row]
				found = c.classOf(part{class: class, cell: int64(id)})
			}
			c.Of[i] = found
		}
		return
	}
	numberAt := numbered(column)
	for i, row := range c.rows {
		if column.IsValid(int(row)) {
			c.Of[i] = c.classOf(part{class: c.Of[i], cell: numberAt(int(row))})
		}
	}
}

// SplitByEntries divides the classes by some entries of a map, and by their places in it.
// Those are the ones whose key passes a test, and so many leading ones as a row's class asks for.
func (c *Classes) SplitByEntries(column *array.Map, isWanted func(key string) bool, leading func(class int32) int) {
	c.beginStep()
	var wanted Memo[bool]
	isWantedAt := wanted.OverNullable(column.Keys(), isWanted)
	keyAt, valueAt := numbered(column.Keys()), numbered(column.Items())
	// Each row's entries are compared with those of the row before, which spares most of them a look-up.
	var entries, before []part
	for i, row := range c.rows {
		before, entries = entries, append(before[:0], part{class: c.Of[i]})
		start, end := column.ValueOffsets(int(row))
		for at, first := int(start), int(start)+leading(c.Of[i]); at < int(end) && column.IsValid(int(row)); at++ {
			if at < first || isWantedAt(at) {
				entries = append(entries, part{detail: int32(at - int(start)), cell: keyAt(at)<<32 ^ valueAt(at)})
			}
		}
		if slices.Equal(entries, before) {
			c.Of[i] = c.Of[i-1]
			continue
		}
		for _, entry := range entries[1:] {
			entry.class = c.Of[i]
			c.Of[i] = c.classOf(entry)
		}
	}
}

// numbered returns a function that gives different numbers for different cells. A text's is below 2^32.
func numbered(column arrow.Array) func(i int) int64 {
	if shared, isShared := column.(*array.Dictionary); isShared {
		ids, hasNulls := arrow.GetValues[int32](shared.Data(), 1), column.NullN() > 0
		return func(i int) int64 {
			if hasNulls && column.IsNull(i) {
				return 0
			}
			return int64(ids[i]) + 1
		}
	}
	if !IsText(column) {
		return func(i int) int64 {
			n, _ := Int(column, i)
			return n
		}
	}
	numbers := map[string]int64{}
	return func(i int) int64 {
		text := Text(column, i)
		if numbers[text] == 0 {
			numbers[text] = int64(len(numbers)) + 1
		}
		return numbers[text]
	}
}
