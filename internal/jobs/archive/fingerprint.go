package archive

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// fingerprints hashes rows. Equal rows get equal hashes, however their files encode them.
// The hashes are never stored.
type fingerprints struct {
	buffer []byte
	texts  []*vector.Memo[xxh3.Uint128] // one for each column of text, nested ones included
	used   int                          // how many of them the current batch has taken
}

// appendCell adds the bytes that stand for a cell.
type appendCell func(b []byte, i int) []byte

// of returns a function that hashes a row of the batch. It is valid until the next call.
// A series id does not count: it follows from the other cells, and a row may have got it since it was archived.
func (f *fingerprints) of(batch arrow.RecordBatch) func(row int32) xxh3.Uint128 {
	f.used = 0
	var columns []arrow.Array
	for at, column := range batch.Columns() {
		if batch.ColumnName(at) != rows.SeriesColumn {
			columns = append(columns, column)
		}
	}
	appendRow := f.cells(columns...)
	return func(row int32) xxh3.Uint128 {
		f.buffer = appendRow(f.buffer[:0], int(row))
		return xxh3.Hash128(f.buffer)
	}
}

// cells appends a cell of each column, after a byte that tells whether it is null.
func (f *fingerprints) cells(columns ...arrow.Array) appendCell {
	values := make([]appendCell, len(columns))
	for at, column := range columns {
		values[at] = f.value(column)
	}
	return func(b []byte, i int) []byte {
		for at, column := range columns {
			if column.IsNull(i) {
				b = append(b, 0)
			} else {
				b = values[at](append(b, 1), i)
			}
		}
		return b
	}
}

func (f *fingerprints) value(column arrow.Array) appendCell {
	if vector.IsText(column) {
		return f.text(column)
	}
	switch column := column.(type) {
	case *array.Float64:
		return func(b []byte, i int) []byte {
			return binary.LittleEndian.AppendUint64(b, math.Float64bits(column.Value(i)))
		}
	case *array.Struct:
		members := make([]arrow.Array, column.NumField())
		for at := range members {
			members[at] = column.Field(at)
		}
		return f.cells(members...)
	case array.ListLike:
		appendElement := f.cells(column.ListValues())
		return func(b []byte, i int) []byte {
			start, end := column.ValueOffsets(i)
			b = binary.AppendVarint(b, end-start)
			for at := start; at < end; at++ {
				b = appendElement(b, int(at))
			}
			return b
		}
	}
	return func(b []byte, i int) []byte {
		if n, ok := vector.Int(column, i); ok {
			return binary.AppendVarint(b, n)
		}
		text := column.ValueStr(i)
		b = binary.AppendUvarint(b, uint64(len(text)))
		return append(b, text...)
	}
}

// text appends the text's own hash, so that a value that many rows share is read once.
func (f *fingerprints) text(column arrow.Array) appendCell {
	if f.used == len(f.texts) {
		f.texts = append(f.texts, &vector.Memo[xxh3.Uint128]{})
	}
	hash := f.texts[f.used].Over(column, xxh3.HashString128)
	f.used++
	return func(b []byte, i int) []byte {
		sum := hash(i)
		b = binary.LittleEndian.AppendUint64(b, sum.Hi)
		return binary.LittleEndian.AppendUint64(b, sum.Lo)
	}
}
