// Package match picks the stored rows that have some attributes, or hold some text, whatever their table's schema.
// Erasure and export share it, so that what a person is given is what is erased.
package match

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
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

// Matcher tests the rows of one table. Keep it from batch to batch. It is for one goroutine.
type Matcher struct {
	// Columns are those that a batch must have.
	Columns *arrow.Schema

	tests []func(batch arrow.RecordBatch, live []int32) []int32
}

// On prepares the condition for a table. Further names columns that hold attributes, though the schema does not say so.
// It fails if no column could hold one of the attributes.
func (c Condition) On(schema *arrow.Schema, further ...attribute.Column) (*Matcher, error) {
	m := &Matcher{}
	var names []string
	columns := c.Columns(schema, further...)
	for _, key := range c.Keys() {
		if len(Holders(columns, key)) == 0 {
			return nil, fmt.Errorf("no column is known to hold the attribute %s", key)
		}
		if values := c.Attributes[key]; values != nil {
			m.tests = append(m.tests, newAttributeTest(columns, key, values...).keepEqual)
		}
		names = attribute.Names(columns)
	}
	for _, comparison := range c.Comparisons {
		m.tests = append(m.tests, newAttributeTest(columns, comparison.Key, comparison.Value).keepBy(comparison))
	}
	for _, text := range c.Texts {
		test := newTextTest(schema, text)
		m.tests = append(m.tests, test.keep)
		for _, column := range test.columns {
			names = append(names, column.name)
		}
	}
	m.Columns = table.Only(schema, names...)
	return m, nil
}

// Keep returns those of the rows that meet the condition. It reuses live.
func (m *Matcher) Keep(batch arrow.RecordBatch, live []int32) []int32 {
	for _, keep := range m.tests {
		live = keep(batch, live)
	}
	return live
}
