package vector

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Column is one column of a Builder. Its setters act on the current row.
type Column struct {
	Dictionary  Dictionary // of a string column
	Keys, Items *Column    // of a map; a list has only Items

	kind  arrow.DataType
	owner *Builder
	row   *int
	valid []byte  // a bit for each cell that was set
	words []int64 // longs, timestamps and the bits of doubles
	ids   []int32 // dictionary ids, integers, dates and booleans; a list's or map's offsets

	entries   int   // of a list or map, so far
	nullItems []int // of a map, whose entries have no valid bits
}

// lengthen extends s with zeros to n elements.
func lengthen[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	longer := slices.Grow(s, n-len(s))[:n]
	clear(longer[len(s):])
	return longer
}

// Cells are added a stride at a time, to keep the setters' common path short.
const stride = 256

func (c *Column) mark(row int) {
	if row>>3 >= len(c.valid) {
		c.valid = lengthen(c.valid, (row+stride)>>3)
	}
	c.valid[row>>3] |= 1 << (row & 7)
}

// SetLong sets a long, or a timestamp in microseconds.
func (c *Column) SetLong(v int64) {
	row := *c.row
	if row >= len(c.words) {
		c.owner.size += 8 * (row + stride - len(c.words))
		c.words = lengthen(c.words, row+stride)
	}
	c.words[row] = v
	c.mark(row)
}

// SetDouble sets a double.
func (c *Column) SetDouble(v float64) { c.SetLong(int64(math.Float64bits(v))) }

// SetInt sets an integer, a date in days, or a string by its id in Dictionary.
func (c *Column) SetInt(v int32) {
	row := *c.row
	if row >= len(c.ids) {
		c.owner.size += 4 * (row + stride - len(c.ids))
		c.ids = lengthen(c.ids, row+stride)
	}
	c.ids[row] = v
	c.mark(row)
}

// SetBool sets a boolean.
func (c *Column) SetBool(v bool) {
	if v {
		c.SetInt(1)
	} else {
		c.SetInt(0)
	}
}

// SetString sets a string, even an empty one.
func (c *Column) SetString(s string) { c.SetInt(c.Dictionary.Add(s)) }

// SetBytes sets a string from a buffer that the caller may reuse.
func (c *Column) SetBytes(b []byte) { c.SetInt(c.Dictionary.AddBytes(b)) }

// SetText sets a string, and leaves the cell null for an empty one.
func (c *Column) SetText(s string) {
	if s != "" {
		c.SetString(s)
	}
}

// RepeatFrom copies the cell of an earlier row into every finished row after it.
// It does not apply to lists and maps.
func (c *Column) RepeatFrom(first int) {
	end := *c.row
	if first+1 >= end || first>>3 >= len(c.valid) || !bitutil.BitIsSet(c.valid, first) {
		return
	}
	c.valid = lengthen(c.valid, (end+7)>>3)
	if end-first < 32 { // For a short run, a loop is quicker than the call.
		for row := first + 1; row < end; row++ {
			c.valid[row>>3] |= 1 << (row & 7)
		}
	} else {
		bitutil.SetBitsTo(c.valid, int64(first), int64(end-first), true)
	}
	if len(c.words) > 0 {
		c.owner.size += 8 * max(0, end-len(c.words))
		c.words = repeat(c.words, first, end)
	} else {
		c.owner.size += 4 * max(0, end-len(c.ids))
		c.ids = repeat(c.ids, first, end)
	}
}

func repeat[T any](s []T, first, end int) []T {
	s = lengthen(s, end)
	run := s[first:end]
	for i := range run {
		run[i] = run[0]
	}
	return s
}

// Open makes the cell an empty list or map, to which entries can be added.
func (c *Column) Open() {
	c.fillOffsets(*c.row)
	c.mark(*c.row)
}

func (c *Column) fillOffsets(row int) {
	for len(c.ids) <= row {
		c.ids = append(c.ids, int32(c.entries))
		c.owner.size += 4
	}
}

// EndItem finishes a list's element, after its value was set on Items.
func (c *Column) EndItem() { c.entries++ }

// AddEntries adds to an open map, by ids in the dictionaries of Keys and Items.
func (c *Column) AddEntries(keys, items []int32) {
	c.Keys.ids = append(c.Keys.ids, keys...)
	c.Items.ids = append(c.Items.ids, items...)
	c.entries += len(keys)
	c.owner.size += 8 * len(keys)
}

func (c *Column) reset() {
	if c == nil {
		return
	}
	c.valid, c.words, c.ids = recycle(c.valid), recycle(c.words), recycle(c.ids)
	c.entries, c.nullItems = 0, nil
	c.Dictionary.reset()
	c.Keys.reset()
	c.Items.reset()
}

// padded gives a slice n elements; one that was never set borrows the builder's zeros.
func padded[T int32 | int64](b *Builder, s *[]T, n int) *memory.Buffer {
	if len(*s) == 0 {
		b.zeros = lengthen(b.zeros, 8*n)
		return memory.NewBufferBytes(b.zeros)
	}
	*s = lengthen(*s, n)
	return memory.NewBufferBytes(arrow.GetBytes((*s)[:n]))
}

func (c *Column) data(n int) *array.Data {
	c.valid = lengthen(c.valid, (n+7)>>3)
	return c.dataWith(n, memory.NewBufferBytes(c.valid), n-bitutil.CountSetBits(c.valid, 0, n))
}

func (c *Column) dataWith(n int, valid *memory.Buffer, nulls int) *array.Data {
	build := func(t arrow.DataType, values *memory.Buffer, children ...arrow.ArrayData) *array.Data {
		return array.NewData(t, n, []*memory.Buffer{valid, values}, children, nulls, 0)
	}
	switch c.kind.ID() {
	case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP:
		return build(c.kind, padded(c.owner, &c.words, n))
	case arrow.BOOL:
		bits := make([]byte, (n+7)>>3)
		for i, v := range c.ids[:min(n, len(c.ids))] {
			bits[i>>3] |= byte(v) << (i & 7)
		}
		return build(c.kind, memory.NewBufferBytes(bits))
	case arrow.STRING, arrow.BINARY:
		d := &c.Dictionary
		buffers := []*memory.Buffer{nil, padded(c.owner, &d.offsets, d.Len()+1), memory.NewBufferBytes(d.data)}
		data := build(&arrow.DictionaryType{IndexType: Integer, ValueType: c.kind}, padded(c.owner, &c.ids, n))
		data.SetDictionary(array.NewData(c.kind, d.Len(), buffers, nil, 0, 0))
		return data
	case arrow.LIST, arrow.MAP:
		if len(c.ids) > 0 {
			c.fillOffsets(n)
		}
		offsets := padded(c.owner, &c.ids, n+1)
		if c.Keys == nil {
			items := c.Items.data(c.entries)
			return build(ListOf(items.DataType()), offsets, items)
		}
		keys := c.Keys.dataWith(c.entries, nil, 0)
		items := c.Items.dataWith(c.entries, c.itemBits(), len(c.nullItems))
		t := arrow.MapOf(keys.DataType(), items.DataType())
		pairs := array.NewData(t.Elem(), c.entries, []*memory.Buffer{nil}, []arrow.ArrayData{keys, items}, 0, 0)
		return build(t, offsets, pairs)
	}
	return build(c.kind, padded(c.owner, &c.ids, n))
}

func (c *Column) itemBits() *memory.Buffer {
	if len(c.nullItems) == 0 {
		return nil
	}
	bits := make([]byte, (c.entries+7)>>3)
	bitutil.SetBitsTo(bits, 0, int64(c.entries), true)
	for _, i := range c.nullItems {
		bitutil.ClearBit(bits, i)
	}
	return memory.NewBufferBytes(bits)
}
