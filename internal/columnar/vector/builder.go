// Package vector builds Arrow record batches quickly, and reads values out of them.
//
// A Builder differs from Arrow's own in three ways that telemetry rewards: strings
// are interned and may be set by id, a null costs nothing (it is a cell that was not
// set), and its memory is reused from batch to batch. It is not safe for concurrent use.
package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// The types of table columns.
var (
	String    arrow.DataType = arrow.BinaryTypes.String
	Long      arrow.DataType = arrow.PrimitiveTypes.Int64
	Integer   arrow.DataType = arrow.PrimitiveTypes.Int32
	Double    arrow.DataType = arrow.PrimitiveTypes.Float64
	Boolean   arrow.DataType = arrow.FixedWidthTypes.Boolean
	Timestamp arrow.DataType = arrow.FixedWidthTypes.Timestamp_us
	Date      arrow.DataType = arrow.FixedWidthTypes.Date32
	StringMap arrow.DataType = arrow.MapOf(String, String)
)

// ListOf returns the type of a list, with the element named as Parquet names it.
func ListOf(element arrow.DataType) arrow.DataType {
	return arrow.ListOfField(arrow.Field{Name: "element", Type: element, Nullable: true})
}

// Supports reports whether a Builder can hold every column of a schema.
func Supports(schema *arrow.Schema) bool {
	for _, field := range schema.Fields() {
		t := field.Type
		if list, ok := t.(*arrow.ListType); ok && list.ElemField().Nullable {
			t = list.Elem()
		} else if arrow.TypeEqual(t, StringMap) {
			t = String
		}
		switch t.ID() {
		case arrow.STRING, arrow.BINARY, arrow.BOOL,
			arrow.INT64, arrow.INT32, arrow.FLOAT64, arrow.TIMESTAMP, arrow.DATE32:
		default:
			return false
		}
		if !field.Nullable {
			return false
		}
	}
	return true
}

// Builder collects rows. Set the cells of the current row, then call EndRow.
type Builder struct {
	// Replaced becomes true when invalid UTF-8 is replaced. The caller may clear it.
	Replaced bool

	schema  *arrow.Schema
	columns []*Column
	rows    int
	size    int
	zeros   []byte // backs every column that is null throughout

	elements []int32 // scratch for copyLists: the places of the elements to copy
}

// NewBuilder returns a builder for a schema that Supports accepts.
func NewBuilder(schema *arrow.Schema) *Builder {
	b := &Builder{schema: schema}
	for _, field := range schema.Fields() {
		b.columns = append(b.columns, b.newColumn(field.Type, &b.rows))
	}
	return b
}

func (b *Builder) newColumn(t arrow.DataType, row *int) *Column {
	c := &Column{kind: t, row: row, owner: b}
	c.Dictionary = Dictionary{owner: b, binary: t.ID() == arrow.BINARY}
	switch t := t.(type) {
	case *arrow.MapType:
		c.Keys, c.Items = b.newColumn(t.KeyType(), &c.entries), b.newColumn(t.ItemType(), &c.entries)
		c.Keys.Dictionary.exact = true
	case *arrow.ListType:
		c.Items = b.newColumn(t.Elem(), &c.entries)
	}
	return c
}

// Column returns a column by its place in the schema.
func (b *Builder) Column(i int) *Column { return b.columns[i] }

// EndRow moves on to the next row.
func (b *Builder) EndRow() { b.rows++ }

// Rows returns the number of finished rows.
func (b *Builder) Rows() int { return b.rows }

// Size estimates the bytes in use.
func (b *Builder) Size() int { return b.size }

// Reset empties the builder. Batches taken from it must no longer be used.
func (b *Builder) Reset() {
	for _, c := range b.columns {
		c.reset()
	}
	b.rows, b.size = 0, 0
}

// Batch returns the rows, sharing the builder's memory. Strings come as dictionary arrays.
func (b *Builder) Batch() arrow.RecordBatch {
	fields := b.schema.Fields()
	arrays := make([]arrow.Array, len(fields))
	for i, c := range b.columns {
		arrays[i] = array.MakeFromData(c.data(b.rows))
		fields[i].Type = arrays[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(b.rows))
}
