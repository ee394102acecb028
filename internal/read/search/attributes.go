package search

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Attribute is a key with its value as text.
type Attribute struct{ Key, Value string }

// Attributes are those of a record, with the resource's first and its own last. No key is there twice.
type Attributes []Attribute

// Get returns a key's value, or "".
func (as Attributes) Get(key string) string {
	for _, a := range as {
		if a.Key == key {
			return a.Value
		}
	}
	return ""
}

// Map returns the attributes in the form in which package render prints them.
func (as Attributes) Map() map[string]any {
	values := make(map[string]any, len(as))
	for _, a := range as {
		values[a.Key] = a.Value
	}
	return values
}

// ParseAttributes reads a JSON object. A value that is no string stays JSON. What is no object gives nothing.
func ParseAttributes(object string) (attributes Attributes) {
	decoder := json.NewDecoder(strings.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, err := decoder.Token()
		var raw json.RawMessage
		if err != nil || decoder.Decode(&raw) != nil {
			break
		}
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		name, _ := key.(string)
		attributes = append(attributes, Attribute{name, value})
	}
	return attributes
}

// AttributeColumns names the columns that hold attributes, the resource's first.
// That is one map in the otel schema, and JSON objects in the keboola and pinot schemas.
func AttributeColumns(schema *arrow.Schema) []string {
	names := role.Columns(schema, role.Resource, role.Attributes)
	if schema.HasField("parent_tid") || schema.HasField("severityNumber") { // No roles are stored for these of pinot.
		names = slices.Concat(present(schema, "resourceAttributes"), names, present(schema, "context"))
	}
	return names
}

// AttributeReader copies attributes out of batches. Keep one from batch to batch. The zero value is ready.
type AttributeReader struct{ columns []attributeColumn }

type attributeColumn struct {
	keys, values texts
	objects      vector.Memo[Attributes]
}

// Over returns a function that merges a row's attributes from the named columns. It is valid until the next call.
func (r *AttributeReader) Over(batch arrow.RecordBatch, names []string) func(row int) Attributes {
	if len(r.columns) != len(names) {
		r.columns = make([]attributeColumn, len(names))
	}
	levels := make([]func(int) Attributes, len(names))
	for i, name := range names {
		levels[i] = r.columns[i].over(vector.Named(batch, name))
	}
	return func(row int) (merged Attributes) {
		for _, level := range levels {
			merged = merge(merged, level(row))
		}
		return merged
	}
}

func (c *attributeColumn) over(column arrow.Array) func(row int) Attributes {
	maps, isMap := column.(*array.Map)
	if !isMap {
		return overCells(&c.objects, column, ParseAttributes)
	}
	key, value := c.keys.over(maps.Keys()), c.values.over(maps.Items())
	return func(row int) Attributes {
		start, end := maps.ValueOffsets(row)
		attributes := make(Attributes, 0, end-start)
		for i := int(start); i < int(end); i++ {
			attributes = append(attributes, Attribute{key(i), value(i)})
		}
		return attributes
	}
}

// merge lets the inner attributes win. It changes neither list, since rows share them.
func merge(outer, inner Attributes) Attributes {
	if len(outer) == 0 {
		return inner
	}
	isHidden := func(a Attribute) bool {
		return slices.ContainsFunc(inner, func(b Attribute) bool { return a.Key == b.Key })
	}
	return append(slices.DeleteFunc(slices.Clone(outer), isHidden), inner...)
}
