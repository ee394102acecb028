package vector

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// RoleKey is the name under which a field's metadata holds the column's role. See package role.
const RoleKey = "lakehouse.role"

// Structs builds record batches from Go structs, for rows that are not on the
// hot path. Columns are named by json tags, and embedded structs are flattened.
// A nil pointer, map or slice is null, as is an empty string tagged omitempty.
type Structs[T any] struct {
	builder *array.RecordBuilder
	rows    int
}

type structField struct {
	name      string
	role      string
	index     []int
	omitEmpty bool
	kind      reflect.Type
}

var (
	fieldCache sync.Map // reflect.Type to []structField
	timeType   = reflect.TypeFor[time.Time]()
	dayType    = reflect.TypeFor[Day]()
)

func fieldsOf(t reflect.Type) []structField {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]structField)
	}
	var fields []structField
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, structField{name, f.Tag.Get("role"), f.Index, options == "omitempty", f.Type})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func typeOf(t reflect.Type) arrow.DataType {
	switch t {
	case timeType:
		return Timestamp
	case dayType:
		return Date
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.Slice:
		return ListOf(typeOf(t.Elem()))
	case reflect.Map:
		return StringMap
	case reflect.Struct:
		var fields []arrow.Field
		for _, f := range fieldsOf(t) {
			field := arrow.Field{Name: f.name, Type: typeOf(f.kind), Nullable: true}
			if f.role != "" {
				field.Metadata = arrow.NewMetadata([]string{RoleKey}, []string{f.role})
			}
			fields = append(fields, field)
		}
		return arrow.StructOf(fields...)
	}
	return map[reflect.Kind]arrow.DataType{
		reflect.String: String, reflect.Bool: Boolean,
		reflect.Int32: Integer, reflect.Int64: Long, reflect.Float64: Double,
	}[t.Kind()]
}

// SchemaOf returns the columns of a struct type. A tag such as `role:"event_time"` gives a column its role.
func SchemaOf[T any]() *arrow.Schema {
	return arrow.NewSchema(typeOf(reflect.TypeFor[T]()).(*arrow.StructType).Fields(), nil)
}

// Add appends a row.
func (s *Structs[T]) Add(row *T) {
	if s.builder == nil {
		s.builder = array.NewRecordBuilder(memory.DefaultAllocator, SchemaOf[T]())
	}
	appendFields(s.builder.Field, reflect.ValueOf(row).Elem())
	s.rows++
}

// Rows returns the number of rows waiting.
func (s *Structs[T]) Rows() int { return s.rows }

// Take returns the rows, of which there must be some, and starts afresh.
func (s *Structs[T]) Take() arrow.RecordBatch {
	s.rows = 0
	return s.builder.NewRecordBatch()
}

func appendFields(column func(int) array.Builder, v reflect.Value) {
	for i, f := range fieldsOf(v.Type()) {
		if field := v.FieldByIndex(f.index); f.omitEmpty && field.Kind() == reflect.String && field.Len() == 0 {
			column(i).AppendNull()
		} else {
			appendValue(column(i), field)
		}
	}
}

func appendValue(b array.Builder, v reflect.Value) {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) && v.IsNil() {
		b.AppendNull()
		return
	}
	v = reflect.Indirect(v)
	switch b := b.(type) {
	case *array.StringBuilder:
		b.Append(v.String())
	case *array.BooleanBuilder:
		b.Append(v.Bool())
	case *array.Int32Builder:
		b.Append(int32(v.Int()))
	case *array.Int64Builder:
		b.Append(v.Int())
	case *array.Float64Builder:
		b.Append(v.Float())
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.Int()))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Interface().(time.Time).UnixMicro()))
	case *array.MapBuilder:
		b.Append(true)
		// In order, so that the same rows always give the same bytes.
		keys := v.MapKeys()
		slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
		for _, key := range keys {
			appendValue(b.KeyBuilder(), key)
			appendValue(b.ItemBuilder(), v.MapIndex(key))
		}
	case *array.ListBuilder:
		b.Append(true)
		for i := range v.Len() {
			appendValue(b.ValueBuilder(), v.Index(i))
		}
	case *array.StructBuilder:
		b.Append(true)
		appendFields(b.FieldBuilder, v)
	}
}

// ReadStruct fills row from a batch that has SchemaOf[T]. It copies the strings.
func ReadStruct[T any](batch arrow.RecordBatch, i int, row *T) {
	readFields(batch.Column, i, reflect.ValueOf(row).Elem())
}

func readFields(column func(int) arrow.Array, i int, v reflect.Value) {
	for at, f := range fieldsOf(v.Type()) {
		readValue(column(at), i, v.FieldByIndex(f.index))
	}
}

func readValue(a arrow.Array, i int, v reflect.Value) {
	if a.IsNull(i) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch a := a.(type) {
	case *array.String, *array.Dictionary:
		v.SetString(strings.Clone(Text(a, i)))
	case *array.Int64, *array.Int32, *array.Date32:
		n, _ := Int(a, i)
		v.SetInt(n)
	case *array.Map:
		v.Set(reflect.MakeMap(v.Type()))
		key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		for start, end := a.ValueOffsets(i); start < end; start++ {
			item.SetZero()
			readValue(a.Keys(), int(start), key)
			readValue(a.Items(), int(start), item)
			v.SetMapIndex(key, item)
		}
	case *array.List:
		start, end := a.ValueOffsets(i)
		v.Set(reflect.MakeSlice(v.Type(), int(end-start), int(end-start)))
		for at := range v.Len() {
			readValue(a.ListValues(), int(start)+at, v.Index(at))
		}
	case *array.Struct:
		readFields(a.Field, i, v)
	default:
		v.Set(reflect.ValueOf(Value(a, i)))
	}
}
