package datafile

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/vector"
)

// plainType drops the field names and ids that Parquet adds inside lists and maps.
func plainType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		return arrow.MapOf(plainType(t.KeyType()), plainType(t.ItemType()))
	case *arrow.ListType:
		return vector.ListOf(plainType(t.Elem()))
	case *arrow.StructType:
		fields := t.Fields()
		for i, f := range fields {
			fields[i] = arrow.Field{Name: f.Name, Type: plainType(f.Type), Nullable: true}
		}
		return arrow.StructOf(fields...)
	}
	return t
}

// conformFields picks the wanted fields by name, in the wanted types.
func conformFields(want, have []arrow.Field, column func(int) arrow.Array, rows int) (_ []arrow.Array, err error) {
	columns := make([]arrow.Array, len(want))
	for i, field := range want {
		if at := fieldNamed(have, field.Name); at < 0 {
			columns[i] = nulls(field.Type, rows)
		} else if columns[i], err = conform(column(at), field.Type); err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	return columns, nil
}

func nulls(t arrow.DataType, n int) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	b.AppendNulls(n)
	return b.NewArray()
}

// conform gives an array the wanted type. Engines differ in the unit of times and
// the names inside lists, and a struct may have gained members since it was written.
func conform(a arrow.Array, want arrow.DataType) (arrow.Array, error) {
	rebuild := func(children ...arrow.Array) arrow.Array {
		var data []arrow.ArrayData
		for _, child := range children {
			data = append(data, child.Data())
		}
		return array.MakeFromData(array.NewData(want, a.Len(), a.Data().Buffers(), data, a.NullN(), a.Data().Offset()))
	}
	if a.DataType().ID() != want.ID() && (arrow.IsNested(want.ID()) || arrow.IsNested(a.DataType().ID())) {
		return nil, fmt.Errorf("is %s in the file, not %s", a.DataType(), want)
	}
	switch a := a.(type) {
	case *array.Map:
		t := want.(*arrow.MapType)
		keys, err := conform(a.Keys(), t.KeyType())
		if err != nil {
			return nil, err
		}
		items, err := conform(a.Items(), t.ItemType())
		if err != nil {
			return nil, err
		}
		pair := []arrow.ArrayData{keys.Data(), items.Data()}
		return rebuild(array.MakeFromData(array.NewData(t.Elem(), keys.Len(), []*memory.Buffer{nil}, pair, 0, 0))), nil
	case *array.List:
		items, err := conform(a.ListValues(), want.(*arrow.ListType).Elem())
		if err != nil {
			return nil, err
		}
		return rebuild(items), nil
	case *array.Struct:
		members, err := conformFields(want.(*arrow.StructType).Fields(), a.DataType().(*arrow.StructType).Fields(), a.Field, a.Len())
		if err != nil {
			return nil, err
		}
		return rebuild(members...), nil
	}
	if arrow.TypeEqual(a.DataType(), want) {
		return a, nil
	}
	options := compute.SafeCastOptions(want)
	options.AllowTimeTruncate = true
	return compute.CastArray(context.Background(), a, options)
}
