package vector

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Keys tells rows apart by some of their columns: two rows get the same key if those cells are equal.
// Texts are replaced by numbers, so a text that many rows share is hashed once for each row group.
// Keep one from batch to batch.
type Keys struct {
	columns []string
	memos   [][2]Memo[uint32] // for each column, or for a map's keys and values
	numbers map[string]uint32
	grown   int
}

// NewKeys takes columns of strings, booleans, maps of strings and lists of doubles.
func NewKeys(columns ...string) *Keys {
	return &Keys{columns: columns, memos: make([][2]Memo[uint32], len(columns)), numbers: map[string]uint32{}}
}

// Growth returns the bytes of memory that the texts have taken since the last call.
func (k *Keys) Growth() (bytes int) {
	bytes, k.grown = k.grown, 0
	return bytes
}

type appendCell func(key []byte, row int) []byte

// Over returns a function that appends a row's key. It is valid until the next call.
//
// A key begins with a number for each column of strings. Most of those are the same in a whole batch,
// so they are copied from a template, and only the others are looked up for each row.
func (k *Keys) Over(batch arrow.RecordBatch) func(key []byte, row int) []byte {
	type slot struct {
		offset int
		number func(row int) uint32
	}
	var template []byte
	var varying []slot
	var others []appendCell
	for i, name := range k.columns {
		column := Named(batch, name)
		if column == nil || column.Len() == 0 {
			continue
		}
		if !IsText(column) {
			others = append(others, k.cells(column, &k.memos[i]))
			continue
		}
		number := k.texts(column, &k.memos[i][0])
		if !isConstant(column) {
			varying = append(varying, slot{len(template), number})
		}
		template = putNumber(template, number(0))
	}
	return func(key []byte, row int) []byte {
		start := len(key)
		key = append(key, template...)
		for _, s := range varying {
			binary.LittleEndian.PutUint32(key[start+s.offset:], s.number(row))
		}
		for _, cell := range others {
			key = cell(key, row)
		}
		return key
	}
}

func isConstant(column arrow.Array) bool {
	shared, isShared := column.(*array.Dictionary)
	return column.NullN() == column.Len() || isShared && column.NullN() == 0 && shared.Dictionary().Len() == 1
}

var putNumber = binary.LittleEndian.AppendUint32

func (k *Keys) cells(column arrow.Array, memos *[2]Memo[uint32]) appendCell {
	switch column := column.(type) {
	case *array.Map:
		name, value := k.texts(column.Keys(), &memos[0]), k.texts(column.Items(), &memos[1])
		return func(key []byte, row int) []byte {
			start, end := column.ValueOffsets(row)
			key = putNumber(key, uint32(end-start))
			for i := int(start); i < int(end); i++ {
				key = putNumber(putNumber(key, name(i)), value(i))
			}
			return key
		}
	case *array.List:
		numbers := column.ListValues().(*array.Float64).Float64Values()
		return func(key []byte, row int) []byte {
			start, end := column.ValueOffsets(row)
			key = putNumber(key, uint32(end-start))
			for _, number := range numbers[start:end] {
				key = binary.LittleEndian.AppendUint64(key, math.Float64bits(number))
			}
			return key
		}
	}
	truths := column.(*array.Boolean)
	return func(key []byte, row int) []byte {
		if truths.IsValid(row) && truths.Value(row) {
			return append(key, 1)
		}
		return append(key, 0)
	}
}

// texts numbers a column's cells. A null is zero.
func (k *Keys) texts(column arrow.Array, memo *Memo[uint32]) func(i int) uint32 {
	number := memo.Over(column, k.number)
	if column.NullN() == 0 {
		return number
	}
	return func(i int) uint32 {
		if column.IsNull(i) {
			return 0
		}
		return number(i)
	}
}

func (k *Keys) number(text string) uint32 {
	n, isKnown := k.numbers[text]
	if !isKnown {
		const perEntry = 48
		n = uint32(len(k.numbers) + 1)
		k.numbers[strings.Clone(text)] = n
		k.grown += perEntry + len(text)
	}
	return n
}
