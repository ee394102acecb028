package vector

import (
	"github.com/apache/arrow-go/v18/arrow/memory"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Named returns a batch's column, or nil if it has none of that name.
func Named(batch arrow.RecordBatch, name string) arrow.Array {
	if at := batch.Schema().FieldIndices(name); len(at) > 0 {
		return batch.Column(at[0])
	}
	return nil
}

// WithColumn returns a batch with one of its columns replaced. The new one may keep its strings in another way.
func WithColumn(batch arrow.RecordBatch, name string, column arrow.Array) arrow.RecordBatch {
	fields, columns := batch.Schema().Fields(), slices.Clone(batch.Columns())
	at := batch.Schema().FieldIndices(name)[0]
	fields[at].Type, columns[at] = column.DataType(), column
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// AppendColumn returns a batch with a further column.
func AppendColumn(batch arrow.RecordBatch, name string, column arrow.Array) arrow.RecordBatch {
	fields := append(batch.Schema().Fields(), arrow.Field{Name: name, Type: column.DataType(), Nullable: true})
	columns := append(slices.Clone(batch.Columns()), column)
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// Longs returns a column that shares the memory of some numbers.
func Longs(numbers []int64) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(numbers))}
	return array.MakeFromData(array.NewData(Long, len(numbers), buffers, nil, 0, 0))
}

// Text returns a string cell, which shares the array's memory.
// It is empty for a null, a nil array or another type.
func Text(a arrow.Array, i int) string {
	if a == nil || a.IsNull(i) {
		return ""
	}
	switch a := a.(type) {
	case *array.String:
		return a.Value(i)
	case *array.Binary:
		return a.ValueString(i)
	case *array.Dictionary:
		return Text(a.Dictionary(), a.GetValueIndex(i))
	}
	return ""
}

// Int returns a cell that is a long, an integer, a timestamp or a date.
// It is false for a null, a nil array or another type.
func Int(a arrow.Array, i int) (int64, bool) {
	if a == nil || a.IsNull(i) {
		return 0, false
	}
	switch a := a.(type) {
	case *array.Int64:
		return a.Value(i), true
	case *array.Int32:
		return int64(a.Value(i)), true
	case *array.Timestamp:
		return int64(a.Value(i)), true
	case *array.Date32:
		return int64(a.Value(i)), true
	}
	return 0, false
}

// Value returns a cell as a plain Go value: nil, string, int64, float64, bool,
// time.Time, Day, []any or map[string]any. Strings share the array's memory.
func Value(a arrow.Array, i int) any {
	if a == nil || a.IsNull(i) {
		return nil
	}
	switch a := a.(type) {
	case *array.String:
		return a.Value(i)
	case *array.Dictionary:
		return Value(a.Dictionary(), a.GetValueIndex(i))
	case *array.Int64, *array.Int32:
		n, _ := Int(a, i)
		return n
	case *array.Float64:
		return a.Value(i)
	case *array.Boolean:
		return a.Value(i)
	case *array.Timestamp:
		return a.Value(i).ToTime(a.DataType().(*arrow.TimestampType).Unit)
	case *array.Date32:
		return Day(a.Value(i))
	case *array.Map:
		entries := map[string]any{}
		for start, end := a.ValueOffsets(i); start < end; start++ {
			entries[a.Keys().ValueStr(int(start))] = Value(a.Items(), int(start))
		}
		return entries
	case *array.List:
		items := []any{}
		for start, end := a.ValueOffsets(i); start < end; start++ {
			items = append(items, Value(a.ListValues(), int(start)))
		}
		return items
	}
	return a.GetOneForMarshal(i)
}

// TextBuffers returns those of an array of strings or bytes. Text i is data[offsets[i]:offsets[i+1]].
func TextBuffers(texts arrow.Array) (offsets []int32, data []byte) {
	if buffer := texts.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	return arrow.GetOffsets[int32](texts.Data(), 1), data
}
