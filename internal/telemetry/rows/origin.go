package rows

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// A column's origin is stored with its table, so that jobs can tell what it holds without the settings.
// In version 1, it is one of these prefixes and then:
//
//	attribute:  the key of a promoted attribute
//	path:       the steps of a mapping's path into the flattened record, as a JSON array
//
// A reader passes over an origin with any other prefix.
const promotedPrefix, pathPrefix = "attribute:", "path:"

func (c Column) origin() string {
	switch {
	case c.Attribute != "":
		return promotedPrefix + c.Attribute
	case c.Path != nil:
		steps, _ := json.Marshal(c.Path) // Strings and numbers always encode.
		return pathPrefix + string(steps)
	}
	return ""
}

// PromotedAttribute returns the key of the attribute that a column promotes, or "".
func PromotedAttribute(field arrow.Field) string {
	if key, isPromoted := strings.CutPrefix(role.Origin(field), promotedPrefix); isPromoted {
		return key
	}
	return ""
}

// PromotedColumns returns those of a schema's columns that promote an attribute.
func PromotedColumns(schema *arrow.Schema) *arrow.Schema {
	isOther := func(field arrow.Field) bool { return PromotedAttribute(field) == "" }
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), isOther), nil)
}

// MappedPath returns the path that a mapping's column copies. Each step is a key or an index.
func MappedPath(field arrow.Field) (steps []any, isMapped bool) {
	text, isMapped := strings.CutPrefix(role.Origin(field), pathPrefix)
	isMapped = isMapped && json.Unmarshal([]byte(text), &steps) == nil
	return steps, isMapped
}
