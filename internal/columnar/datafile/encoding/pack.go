package encoding

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Pack appends some rows of a batch in a form that is quick to make and to read, and is never stored:
// their leaves, with no compression and no footer. The batch's columns must be ones that vector.Supports.
func Pack(to []byte, batch arrow.RecordBatch, rows []int32) []byte {
	e := TakeEncoder(Options{DeltaLengths: true, plainNumbers: true}, rows)
	defer e.Release()
	to = binary.AppendUvarint(to, uint64(len(rows)))
	for _, column := range batch.Columns() {
		for l := range e.Leaves(column, &vector.Bounds{Unknown: true}) {
			for _, n := range [...]int{int(l.Encoding), l.Levels, l.Entries, len(l.Dictionary), len(l.Page)} {
				to = binary.AppendUvarint(to, uint64(n))
			}
			to = append(append(to, l.Dictionary...), l.Page...)
		}
	}
	return to
}

// Unpack returns the rows that Pack was given. The batch takes over the bytes, and changes them.
func Unpack(packed []byte, schema *arrow.Schema) (arrow.RecordBatch, error) {
	return new(Decoder).unpack(packed, schema)
}

func (d *Decoder) unpack(packed []byte, schema *arrow.Schema) (_ arrow.RecordBatch, err error) {
	defer catchRefusal(&err)
	in := input(packed)
	next := func() int { return int(in.uvarint()) }
	rows, fields := next(), schema.Fields()
	expect(uint(rows) <= math.MaxInt32)
	columns := make([]arrow.Array, len(fields))
	for i, field := range fields {
		leaves := make([]Leaf, len(PresentLevels(field.Type)))
		for at := range leaves {
			l := &leaves[at]
			l.Encoding, l.Levels, l.Entries = parquet.Encoding(next()), next(), next()
			dictionarySize, pageSize := next(), next()
			l.Dictionary, l.Page = in.take(dictionarySize), in.take(pageSize)
		}
		columns[i] = array.MakeFromData(d.column(field.Type, rows, leaves))
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(rows)), nil
}
