package datafile

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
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
func conformFields(want, have []arrow.Field, found []arrow.Array, rows int) ([]arrow.Array, error) {
	columns := make([]arrow.Array, len(want))
	var missing nullColumns
	for i, field := range want {
		at := fieldNamed(have, field.Name)
		if at < 0 {
			columns[i] = missing.of(field.Type, rows)
			continue
		}
		column, err := conformColumn(found[at], field)
		if err != nil {
			return nil, err
		}
		columns[i] = column
	}
	return columns, nil
}

func conformColumn(found arrow.Array, want arrow.Field) (arrow.Array, error) {
	column, err := conform(found, want.Type)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", want.Name, err)
	}
	return column, nil
}

// withTypesOf gives the fields the types of their columns, and returns them.
func withTypesOf(columns []arrow.Array, fields []arrow.Field) []arrow.Field {
	for i, column := range columns {
		fields[i].Type = column.DataType()
	}
	return fields
}

// nullColumns stand in for the columns that a file lacks. Those of one type are
// the same array, since a batch may be a whole row group and lack many columns.
type nullColumns []arrow.Array

func (made *nullColumns) of(t arrow.DataType, rows int) arrow.Array {
	for _, column := range *made {
		if arrow.TypeEqual(column.DataType(), t, arrow.CheckMetadata()) {
			return column
		}
	}
	column := array.MakeArrayOfNull(memory.DefaultAllocator, t, rows)
	*made = append(*made, column)
	return column
}

// conform gives an array the wanted type, except that text in a dictionary stays there.
// Engines differ in the unit of times and the names inside lists, and a struct may have
// gained members since it was written.
func conform(a arrow.Array, want arrow.DataType) (arrow.Array, error) {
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
		pair := withTypesOf([]arrow.Array{keys, items}, []arrow.Field{t.KeyField(), t.ItemField()})
		t = arrow.MapOfFields(pair[0], pair[1])
		return withChildren(a, t, withChildren(a.ListValues(), t.Elem(), keys, items)), nil
	case *array.List:
		element := want.(*arrow.ListType).ElemField()
		items, err := conform(a.ListValues(), element.Type)
		if err != nil {
			return nil, err
		}
		element.Type = items.DataType()
		return withChildren(a, arrow.ListOfField(element), items), nil
	case *array.Struct:
		found := make([]arrow.Array, a.NumField())
		for i := range found {
			found[i] = a.Field(i)
		}
		fields := want.(*arrow.StructType).Fields()
		members, err := conformFields(fields, a.DataType().(*arrow.StructType).Fields(), found, a.Len())
		if err != nil {
			return nil, err
		}
		return withChildren(a, arrow.StructOf(withTypesOf(members, fields)...), members...), nil
	case *array.Dictionary:
		if want.ID() == arrow.STRING || want.ID() == arrow.BINARY {
			entries, err := conform(a.Dictionary(), want)
			if err != nil {
				return nil, err
			}
			t := &arrow.DictionaryType{IndexType: vector.Integer, ValueType: want}
			return array.NewDictionaryArray(t, a.Indices(), entries), nil
		}
	}
	if arrow.TypeEqual(a.DataType(), want) {
		return a, nil
	}
	options := compute.SafeCastOptions(want)
	options.AllowTimeTruncate = true
	return compute.CastArray(context.Background(), a, options)
}

// withChildren returns a list, map or struct with its own nulls and offsets, but other contents.
func withChildren(a arrow.Array, t arrow.DataType, children ...arrow.Array) arrow.Array {
	var data []arrow.ArrayData
	for _, child := range children {
		data = append(data, child.Data())
	}
	return array.MakeFromData(array.NewData(t, a.Len(), a.Data().Buffers(), data, a.NullN(), a.Data().Offset()))
}
