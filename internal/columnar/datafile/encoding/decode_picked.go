package encoding

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Where a scan wants only a few rows of a group, the decoder passes over the values of the others, and leaves their
// cells null. Rows keep their numbers, so these columns can stand beside those that were decoded whole.

// sparseRows is how many rows a group must have for each wanted one, for that to be quicker.
const sparseRows = 8

// Pick says which of so many rows the next columns must have the cells of. Their numbers must ascend.
func (d *Decoder) Pick(rows []int32, of int) {
	d.picked = nil
	if len(rows) <= of/sparseRows {
		d.picked = rows
	}
}

// only makes all but some cells null. Their numbers must ascend.
func (c presence) only(cells []int32) presence {
	return c.pick(cells, c.count, func(i int) int { return int(cells[i]) })
}

// closedUp leaves all but some cells out.
func (c presence) closedUp(cells []int32) presence {
	return c.pick(cells, len(cells), func(i int) int { return i })
}

func (c presence) pick(cells []int32, count int, newCell func(i int) int) presence {
	picked := presence{count: count, valid: make([]byte, (count+7)/8), stored: c.stored}
	picked.places = make([]int32, 0, len(cells))
	var place, last int32
	for i, cell := range cells {
		switch {
		case c.valid == nil:
			place = cell
		case bitutil.BitIsSet(c.valid, int(cell)):
			place, last = place+int32(bitutil.CountSetBits(c.valid, int(last), int(cell-last))), cell
		default:
			continue
		}
		bitutil.SetBit(picked.valid, newCell(i))
		picked.places = append(picked.places, place)
	}
	picked.present = len(picked.places)
	return picked
}

// pickElements empties the lists of all but some rows. It returns the numbers that the remaining elements had.
func pickElements(offsets, rows []int32) (elements []int32) {
	next := 0 // the first offset that is still as it was
	for _, row := range rows {
		start, end := offsets[row], offsets[row+1]
		fill(offsets[next:row+1], int32(len(elements)))
		for element := start; element < end; element++ {
			elements = append(elements, element)
		}
		next = int(row) + 1
	}
	fill(offsets[next:], int32(len(elements)))
	return elements
}

func fill(numbers []int32, with int32) {
	for i := range numbers {
		numbers[i] = with
	}
}

// toCells takes room for a column whose front has all of a page's values. It returns one value for each cell.
func toCells[T any](values []T, c presence) []T {
	for to, from := range c.places {
		values[to] = values[from]
	}
	return spread(values[:c.count], c)
}

// pickPlainTexts closes some texts up, each with its length, in the page's own memory.
func pickPlainTexts(page input, places []int32) input {
	picked, next := page[:0], int32(0)
	for _, place := range places {
		for ; next < place; next++ {
			page.sized()
		}
		rest := page
		page.sized()
		picked, next = append(picked, rest[:len(rest)-len(page)]...), next+1
	}
	return picked
}

// pickTexts is pickPlainTexts for texts whose lengths are stored apart.
func pickTexts(page input, lengths []int64, places []int32) input {
	picked := page[:0]
	for place := int32(0); len(places) > 0; place++ {
		if text := page.take(int(lengths[place])); place == places[0] {
			picked, places = append(picked, text...), places[1:]
		}
	}
	return picked
}

// pickIndexes is readIndexes for the ids at some places. It passes over each run that has none of those.
func pickIndexes(ids []int32, page input, entries int, places []int32) {
	width := page.indexWidth()
	for i, start := 0, 0; i < len(places); {
		count, isPacked := page.indexRun()
		step := 0
		if isPacked {
			step = width
		}
		run := page.takePadded(max(count*step, width))
		for ; i < len(places) && int(places[i]) < start+count; i++ {
			ids[i] = int32(littleEndian(run[(int(places[i])-start)*step:][:width]))
			expect(int(ids[i]) < entries)
		}
		start += count
	}
}

// pickEntries leaves in a dictionary only the entries that some ids name, and gives those their new numbers.
func pickEntries(l Leaf, ids []int32) Leaf {
	used := slices.Compact(slices.Sorted(slices.Values(ids)))
	for i, id := range ids {
		at, _ := slices.BinarySearch(used, id)
		ids[i] = int32(at)
	}
	l.Dictionary, l.Entries = pickPlainTexts(l.Dictionary, used), len(used)
	return l
}
