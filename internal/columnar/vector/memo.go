package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Memo remembers what a function gave for each entry of a column's dictionary, so that
// a value that many rows share costs time once. The batches of a row group share their
// dictionaries, so keep one Memo for each column from batch to batch. The zero Memo is empty.
type Memo[T any] struct {
	dictionary arrow.ArrayData
	results    []T
	known      []bool
}

// Over returns a function that applies compute to a cell of a string or binary column.
// The cell must not be null. The function is valid until the next call of Over.
func (m *Memo[T]) Over(column arrow.Array, compute func(string) T) func(i int) T {
	shared, ok := column.(*array.Dictionary)
	if !ok {
		return func(i int) T { return compute(Text(column, i)) }
	}
	entries := shared.Dictionary()
	if m.dictionary != entries.Data() {
		m.dictionary = entries.Data()
		m.results = lengthen(m.results[:0], entries.Len())
		m.known = lengthen(m.known[:0], entries.Len())
	}
	ids := arrow.GetValues[int32](shared.Data(), 1)
	return func(i int) T {
		id := ids[i]
		if !m.known[id] {
			m.results[id] = compute(Text(entries, int(id)))
			m.known[id] = true
		}
		return m.results[id]
	}
}

// OverNullable is Over for a column that may be nil or have nulls. Those give the zero value.
func (m *Memo[T]) OverNullable(column arrow.Array, compute func(string) T) func(i int) T {
	cell := m.Over(column, compute)
	if column != nil && column.NullN() == 0 {
		return cell
	}
	return func(i int) (value T) {
		if column == nil || column.IsNull(i) {
			return value
		}
		return cell(i)
	}
}

// IsText reports whether an array holds strings or bytes, each by itself or in a dictionary.
func IsText(a arrow.Array) bool {
	switch a.(type) {
	case *array.String, *array.Binary, *array.Dictionary:
		return true
	}
	return false
}
