package vector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// AppendRows copies rows of a batch that has the builder's schema. Its strings may be in dictionaries.
func (b *Builder) AppendRows(batch arrow.RecordBatch, rows []int32) {
	first := b.rows
	for i, c := range b.columns {
		from := batch.Column(i)
		if from.NullN() == from.Len() {
			continue
		}
		set := c.copier(from)
		for at, row := range rows {
			b.rows = first + at
			if from.IsValid(int(row)) {
				set(int(row))
			}
		}
	}
	b.rows = first + len(rows)
}

// copier returns a function that sets the current cell to a value of an array.
func (c *Column) copier(from arrow.Array) func(i int) {
	switch from := from.(type) {
	case *array.Boolean:
		return func(i int) { c.SetBool(from.Value(i)) }
	case *array.Int32, *array.Date32:
		values := arrow.GetValues[int32](from.Data(), 1)
		return func(i int) { c.SetInt(values[i]) }
	case *array.Int64, *array.Float64, *array.Timestamp:
		values := arrow.GetValues[int64](from.Data(), 1)
		return func(i int) { c.SetLong(values[i]) }
	case *array.Map:
		keyID, itemID := c.Keys.Dictionary.idsOf(from.Keys()), c.Items.Dictionary.idsOf(from.Items())
		return func(i int) {
			c.Open()
			for start, end := from.ValueOffsets(i); start < end; start++ {
				var item int32
				if from.Items().IsValid(int(start)) {
					item = itemID(int(start))
				} else {
					item = c.Items.Dictionary.Add("")
					c.nullItems = append(c.nullItems, c.entries)
				}
				c.AddEntries([]int32{keyID(int(start))}, []int32{item})
			}
		}
	case *array.List:
		set := c.Items.copier(from.ListValues())
		return func(i int) {
			c.Open()
			for start, end := from.ValueOffsets(i); start < end; start++ {
				if from.ListValues().IsValid(int(start)) {
					set(int(start))
				}
				c.EndItem()
			}
		}
	}
	id := c.Dictionary.idsOf(from)
	return func(i int) { c.SetInt(id(i)) }
}

// idsOf returns a function that adds a cell of a string array, and gives its id.
func (d *Dictionary) idsOf(from arrow.Array) func(i int) int32 {
	if _, shared := from.(*array.Dictionary); !shared {
		return func(i int) int32 { return d.Add(Text(from, i)) }
	}
	id := d.copied.Over(from, d.Add)
	return func(i int) int32 {
		// Count the repeat here: Add sees each entry only once, and would conclude that the column has none.
		d.repeats++
		return id(i)
	}
}

// Sequence returns the row numbers below n, reusing a slice.
func Sequence(reuse []int32, n int) []int32 {
	rows := slices.Grow(reuse[:0], n)[:n]
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
