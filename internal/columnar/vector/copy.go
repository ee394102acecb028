package vector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// AppendRows copies rows of a batch that has the builder's schema. Its strings may be in dictionaries.
// Compaction copies every row this way, so it goes a column at a time, in plain loops.
func (b *Builder) AppendRows(batch arrow.RecordBatch, rows []int32) {
	for i, c := range b.columns {
		c.copyCells(batch.Column(i), rows, b.rows)
	}
	b.rows += len(rows)
}

// copyCells sets the cells from first onwards to some cells of an array.
func (c *Column) copyCells(from arrow.Array, cells []int32, first int) {
	if len(cells) == 0 || from.NullN() == from.Len() {
		return
	}
	c.copyValidity(from, cells, first)
	switch from := from.(type) {
	case array.ListLike:
		c.copyLists(from, cells, first)
	case *array.Int64, *array.Float64, *array.Timestamp:
		pick(extend(c, &c.words, first, len(cells)), arrow.GetValues[int64](from.Data(), 1), cells)
	case *array.Int32, *array.Date32:
		pick(extend(c, &c.ids, first, len(cells)), arrow.GetValues[int32](from.Data(), 1), cells)
	case *array.Boolean:
		to := extend(c, &c.ids, first, len(cells))
		for i, cell := range cells {
			if from.Value(int(cell)) {
				to[i] = 1
			}
		}
	default:
		c.Dictionary.addCells(extend(c, &c.ids, first, len(cells)), from, cells)
	}
}

// extend makes room for n cells from first onwards, and returns it.
func extend[T int32 | int64](c *Column, values *[]T, first, n int) []T {
	before := len(arrow.GetBytes(*values))
	*values = lengthen(*values, first+n)
	c.owner.size += len(arrow.GetBytes(*values)) - before
	return (*values)[first : first+n]
}

func pick[T any](to, from []T, cells []int32) {
	for i, cell := range cells {
		to[i] = from[cell]
	}
}

func (c *Column) copyValidity(from arrow.Array, cells []int32, first int) {
	c.valid = lengthen(c.valid, (first+len(cells)+7)>>3)
	if from.NullN() == 0 {
		bitutil.SetBitsTo(c.valid, int64(first), int64(len(cells)), true)
		return
	}
	valid, offset := from.NullBitmapBytes(), from.Data().Offset()
	for i, cell := range cells {
		if bitutil.BitIsSet(valid, offset+int(cell)) {
			bitutil.SetBit(c.valid, first+i)
		}
	}
}

func (c *Column) copyLists(from array.ListLike, cells []int32, first int) {
	c.fillOffsets(first - 1)
	starts, offsets := extend(c, &c.ids, first, len(cells)), arrow.GetOffsets[int32](from.Data(), 1)
	elements, full := c.owner.elements[:0], from.NullN() == 0
	for i, cell := range cells {
		starts[i] = int32(c.entries + len(elements))
		if !full && from.IsNull(int(cell)) {
			continue
		}
		for element := offsets[cell]; element < offsets[cell+1]; element++ {
			elements = append(elements, element)
		}
	}
	c.owner.elements = elements
	if pairs, ok := from.(*array.Map); ok {
		c.copyPairs(pairs, elements)
	} else {
		c.Items.copyCells(from.ListValues(), elements, c.entries)
	}
	c.entries += len(elements)
}

func (c *Column) copyPairs(from *array.Map, pairs []int32) {
	c.Keys.Dictionary.addCells(extend(c, &c.Keys.ids, c.entries, len(pairs)), from.Keys(), pairs)
	items := extend(c, &c.Items.ids, c.entries, len(pairs))
	c.Items.Dictionary.addCells(items, from.Items(), pairs)
	if from.Items().NullN() == 0 {
		return
	}
	for i, pair := range pairs {
		if from.Items().IsNull(int(pair)) {
			items[i] = c.Items.Dictionary.Add("")
			c.nullItems = append(c.nullItems, c.entries+i)
		}
	}
}

// addCells adds some cells of a string array, and sets their ids. It passes over nulls.
func (d *Dictionary) addCells(ids []int32, from arrow.Array, cells []int32) {
	full := from.NullN() == 0
	shared, ok := from.(*array.Dictionary)
	if !ok {
		for i, cell := range cells {
			if full || from.IsValid(int(cell)) {
				ids[i] = d.Add(Text(from, int(cell)))
			}
		}
		return
	}
	entries, theirIDs := shared.Dictionary(), arrow.GetValues[int32](shared.Data(), 1)
	if d.copiedFrom != entries.Data() { // The batches of a row group share their dictionaries.
		d.copiedFrom, d.copied = entries.Data(), lengthen(d.copied[:0], entries.Len())
	}
	copied, repeats := d.copied, 0
	for i, cell := range cells {
		if !full && shared.IsNull(int(cell)) {
			continue
		}
		theirs := theirIDs[cell]
		if copied[theirs] == 0 {
			// Count the repeats for Add, which sees each entry once, and would conclude that the column has none.
			d.repeats, repeats = d.repeats+repeats, -1
			copied[theirs] = d.Add(Text(entries, int(theirs))) + 1
		}
		ids[i] = copied[theirs] - 1
		repeats++
	}
	d.repeats += repeats
}

// Sequence returns the row numbers below n, reusing a slice.
func Sequence(reuse []int32, n int) []int32 {
	rows := slices.Grow(reuse[:0], n)[:n]
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
