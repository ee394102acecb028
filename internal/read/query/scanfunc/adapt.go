package scanfunc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// adapt returns a batch with the same buffers, under types that DuckDB imports well.
//
// A map becomes a list of its entries, which DuckDB holds in the same way. For a map it would check each row for
// repeated keys, and that takes ten times as long as the rest of a query. A dictionary array without values becomes
// a plain one, since DuckDB fails on it where all of a column's lists are empty.
func adapt(batch arrow.RecordBatch) arrow.RecordBatch {
	fields, columns := batch.Schema().Fields(), slices.Clone(batch.Columns())
	for i, column := range columns {
		columns[i] = array.MakeFromData(adaptData(column.Data()))
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

func adaptData(data arrow.ArrayData) arrow.ArrayData {
	children := slices.Clone(data.Children())
	for i, child := range children {
		children[i] = adaptData(child)
	}
	var adapted arrow.DataType
	switch t := data.DataType().(type) {
	case *arrow.MapType, *arrow.ListType:
		adapted = arrow.ListOf(children[0].DataType())
	case *arrow.StructType:
		members := t.Fields()
		for i := range members {
			members[i].Type = children[i].DataType()
		}
		adapted = arrow.StructOf(members...)
	case *arrow.DictionaryType:
		if data.Len() == 0 {
			return array.NewBuilder(memory.DefaultAllocator, t.ValueType).NewArray().Data()
		}
		return data
	default:
		return data
	}
	return array.NewData(adapted, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
