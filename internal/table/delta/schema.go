package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

var primitives = map[string]arrow.DataType{
	"string": vector.String, "long": vector.Long, "integer": vector.Integer, "short": arrow.PrimitiveTypes.Int16,
	"byte": arrow.PrimitiveTypes.Int8, "float": arrow.PrimitiveTypes.Float32, "double": vector.Double,
	"boolean": vector.Boolean, "binary": arrow.BinaryTypes.Binary, "date": vector.Date, "timestamp": vector.Timestamp,
	"timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond},
	"variant":       arrow.Null, // See HasVariant.
}

// HasVariant reports whether a type is a variant, or has one inside. We cannot read the values of such a column.
func HasVariant(t arrow.DataType) bool {
	nested, isNested := t.(arrow.NestedType)
	if !isNested {
		return t.ID() == arrow.NULL
	}
	return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return HasVariant(f.Type) })
}

type schemaField struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"`
	Nullable bool            `json:"nullable"`
	Metadata map[string]any  `json:"metadata"`
}

type nestedType struct {
	Type        string          `json:"type"`
	Fields      []schemaField   `json:"fields"`
	ElementType json.RawMessage `json:"elementType"`
	KeyType     json.RawMessage `json:"keyType"`
	ValueType   json.RawMessage `json:"valueType"`
}

// Schema returns the table's columns, partition columns included.
// It gives all as nullable, even those that the table declares NOT NULL.
func (m Metadata) Schema() (*arrow.Schema, error) {
	t, err := parseType([]byte(m.SchemaString))
	if err != nil {
		return nil, fmt.Errorf("the table's schema: %w", err)
	}
	columns, ok := t.(*arrow.StructType)
	if !ok {
		return nil, fmt.Errorf("the table's schema is %s, not a struct", TypeName(t))
	}
	return arrow.NewSchema(columns.Fields(), nil), nil
}

func parseType(raw json.RawMessage) (arrow.DataType, error) {
	var name string
	if json.Unmarshal(raw, &name) == nil {
		var precision, scale int32
		if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err == nil {
			return &arrow.Decimal128Type{Precision: precision, Scale: scale}, nil
		}
		if t, ok := primitives[name]; ok {
			return t, nil
		}
		return nil, FeatureError{"type " + name}
	}
	var nested nestedType
	if err := json.Unmarshal(raw, &nested); err != nil {
		return nil, err
	}
	switch nested.Type {
	case "variant":
		return arrow.Null, nil
	case "array":
		element, err := parseType(nested.ElementType)
		if err != nil {
			return nil, err
		}
		return vector.ListOf(element), nil
	case "map":
		key, keyErr := parseType(nested.KeyType)
		value, valueErr := parseType(nested.ValueType)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		return arrow.MapOf(key, value), nil
	}
	fields := make([]arrow.Field, len(nested.Fields))
	for i, f := range nested.Fields {
		t, err := parseType(f.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, err)
		}
		purpose, _ := f.Metadata[role.Key].(string)
		origin, _ := f.Metadata[role.OriginKey].(string)
		field := arrow.Field{Name: f.Name, Type: t, Nullable: true}
		fields[i] = role.WithOrigin(role.Assign(field, role.Role(purpose)), origin)
	}
	return arrow.StructOf(fields...), nil
}

// TypeName spells a type as Spark SQL does, in lower case.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.MapType:
		return "map<" + TypeName(t.KeyType()) + ", " + TypeName(t.ItemType()) + ">"
	case *arrow.ListType:
		return "array<" + TypeName(t.Elem()) + ">"
	case *arrow.StructType:
		var members []string
		for _, f := range t.Fields() {
			members = append(members, f.Name+": "+TypeName(f.Type))
		}
		return "struct<" + strings.Join(members, ", ") + ">"
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	for name, primitive := range primitives {
		if arrow.TypeEqual(t, primitive) {
			return name
		}
	}
	return t.String()
}

func encodeType(t arrow.DataType) any {
	switch t := t.(type) {
	case *arrow.MapType:
		return map[string]any{"type": "map", "keyType": encodeType(t.KeyType()),
			"valueType": encodeType(t.ItemType()), "valueContainsNull": true}
	case *arrow.ListType:
		return map[string]any{"type": "array", "elementType": encodeType(t.Elem()), "containsNull": true}
	case *arrow.StructType:
		var fields []any
		for _, f := range t.Fields() {
			fields = append(fields, encodeField(f))
		}
		return map[string]any{"type": "struct", "fields": fields}
	}
	return TypeName(t)
}

func encodeField(f arrow.Field) json.RawMessage {
	kind, _ := json.Marshal(encodeType(f.Type))
	metadata := map[string]any{}
	if role.Of(f) != "" {
		metadata[role.Key] = role.Of(f)
	}
	if role.Origin(f) != "" {
		metadata[role.OriginKey] = role.Origin(f)
	}
	field, _ := json.Marshal(schemaField{Name: f.Name, Type: kind, Nullable: true, Metadata: metadata})
	return field
}
