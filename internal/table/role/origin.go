package role

import "github.com/apache/arrow-go/v18/arrow"

// OriginKey is the name under which a field's metadata holds its origin: a text that says where the column's
// values come from. It is stored as a role is. What it means is up to whoever declares the column.
const OriginKey = "lakehouse.origin"

// Origin returns a field's origin, or "".
func Origin(field arrow.Field) string {
	value, _ := field.Metadata.GetValue(OriginKey)
	return value
}

// WithOrigin returns the field with an origin. The empty origin changes nothing.
func WithOrigin(field arrow.Field, origin string) arrow.Field {
	return withMetadata(field, OriginKey, origin)
}

// WithOrigins gives a schema's columns the origins that the columns of the same names have in another.
func WithOrigins(schema, from *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for _, source := range from.Fields() {
		for _, at := range schema.FieldIndices(source.Name) {
			fields[at] = WithOrigin(fields[at], Origin(source))
		}
	}
	return arrow.NewSchema(fields, nil)
}

func withMetadata(field arrow.Field, key, value string) arrow.Field {
	if value != "" {
		metadata := field.Metadata.ToMap()
		metadata[key] = value
		field.Metadata = arrow.MetadataFrom(metadata)
	}
	return field
}
