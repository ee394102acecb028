// Package match picks the stored rows that have some attributes, or hold some text, whatever their table's schema.
// Erasure and export share it, so that what a person is given is what is erased.
package match

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Condition is met by a row that meets all of its parts.
type Condition struct {
	Attributes  Attributes
	Comparisons []Comparison
	Texts       []Text
}

// Keys returns those of the attributes that it asks about, in order.
func (c Condition) Keys() []string {
	keys := slices.Collect(maps.Keys(c.Attributes))
	for _, comparison := range c.Comparisons {
		keys = append(keys, comparison.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Attributes is met by a row that has, for each key, one of that key's values. They may be at any level.
type Attributes map[string][]string

// Text is met by a row that holds one of these texts anywhere, in any letter case.
type Text []string

// On returns the condition for a table. Further names columns that hold attributes, though the schema does not say so.
// It fails if no column could hold one of the attributes.
func (c Condition) On(schema *arrow.Schema, further ...attribute.Column) (expr.Expr, error) {
	var parts []expr.Expr
	columns := c.Columns(schema, further...)
	for _, key := range c.Keys() {
		if len(Holders(columns, key)) == 0 {
			return nil, fmt.Errorf("no column is known to hold the attribute %s", key)
		}
		if values := c.Attributes[key]; values != nil {
			test := newAttributeTest(columns, key, values...)
			parts = append(parts, attribute.MayHave(columns, key, values...), test.where(test.hasEqual))
		}
	}
	for _, comparison := range c.Comparisons {
		test := newAttributeTest(columns, comparison.Key, comparison.Value)
		parts = append(parts, test.where(test.meets(comparison)))
	}
	for _, text := range c.Texts {
		parts = append(parts, holdsText(schema, text))
	}
	return expr.And(parts...), nil
}
