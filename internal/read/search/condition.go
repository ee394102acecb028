package search

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// condition is something that a row must meet.
type condition struct {
	reads []string
	// where, if set, is true of every row that meets the condition. It skips files and row groups.
	where expr.Expr
	// over returns the test for the rows of a batch. That is valid until the next call.
	over func(arrow.RecordBatch) func(row int) bool
}

// Test is a condition that the caller brings.
type Test struct {
	Reads []string
	// Over returns the test for the rows of a batch that has those columns.
	Over func(arrow.RecordBatch) func(row int) bool
}

// allOf tests the conditions in their order, so the cheap ones should come first.
func allOf(conditions ...condition) condition {
	var all condition
	for _, c := range conditions {
		all.reads, all.where = append(all.reads, c.reads...), expr.And(all.where, c.where)
	}
	all.over = func(batch arrow.RecordBatch) func(int) bool {
		tests := make([]func(int) bool, len(conditions))
		for i, c := range conditions {
			tests[i] = c.over(batch)
		}
		return func(row int) bool {
			for _, test := range tests {
				if !test(row) {
					return false
				}
			}
			return true
		}
	}
	return all
}

func either(a, b condition) condition {
	return condition{reads: slices.Concat(a.reads, b.reads), over: func(batch arrow.RecordBatch) func(int) bool {
		meetsA, meetsB := a.over(batch), b.over(batch)
		return func(row int) bool { return meetsA(row) || meetsB(row) }
	}}
}

// textMeets is false for a null, and for a column that the table lacks.
func textMeets(column string, test func(string) bool) condition {
	var memo vector.Memo[bool]
	return condition{reads: []string{column}, over: func(batch arrow.RecordBatch) func(int) bool {
		return overCells(&memo, vector.Named(batch, column), test)
	}}
}

// textIs is met by a cell that has one of the values.
func textIs(column string, values ...string) condition {
	c := textMeets(column, among(values))
	if column != "" {
		c.where = AnyOf(column, values)
	}
	return c
}

func among(values []string) func(string) bool {
	return func(s string) bool { return slices.Contains(values, s) }
}

func anyText(string) bool { return true }

// Containing returns a test for whether a string holds some text, in any letter case. It is for one goroutine.
// The text may also be escaped, as it is in a map's JSON.
func Containing(text string) func(string) bool {
	plain, escaped := match.AppendFolded(nil, text), match.AppendFolded(nil, jsonEscapes.Replace(text))
	var folded []byte
	return func(s string) bool {
		folded = match.AppendFolded(folded[:0], s)
		return bytes.Contains(folded, plain) || len(escaped) > len(plain) && bytes.Contains(folded, escaped)
	}
}

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// someAttribute is met by a row that has an attribute whose key and value both pass.
func (c *columns) someAttribute(key, value func(string) bool) condition {
	var keys, values vector.Memo[bool]
	var reader AttributeReader
	passes := func(a Attribute) bool { return key(a.Key) && value(a.Value) }
	return condition{reads: c.attributes, over: func(batch arrow.RecordBatch) func(int) bool {
		maps, isMap := vector.Named(batch, first(c.attributes)).(*array.Map)
		if !isMap || len(c.attributes) > 1 {
			attributes := reader.Over(batch, c.attributes)
			return func(row int) bool { return slices.ContainsFunc(attributes(row), passes) }
		}
		keyPasses, valuePasses := overCells(&keys, maps.Keys(), key), overCells(&values, maps.Items(), value)
		return func(row int) bool {
			for i, end := maps.ValueOffsets(row); i < end; i++ {
				if keyPasses(int(i)) && valuePasses(int(i)) {
					return true
				}
			}
			return false
		}
	}}
}

// from returns the conditions that logs and spans have in common. With no services, all are taken.
func (c *columns) from(services []string, attributes match.Condition) (conditions []condition, _ error) {
	if len(services) > 0 && c.service != "" {
		conditions = append(conditions, textIs(c.service, services...))
	} else if len(services) > 0 {
		conditions = append(conditions, c.someAttribute(among([]string{serviceKey}), among(services)))
	}
	if len(attributes.Keys()) == 0 {
		return conditions, nil
	}
	matcher, err := attributes.On(c.schema)
	if err != nil {
		return nil, err
	}
	return append(conditions, matching(matcher)), nil
}

// matching picks the rows that delete and export would.
func matching(m *match.Matcher) (c condition) {
	for _, column := range m.Columns.Fields() {
		c.reads = append(c.reads, column.Name)
	}
	c.over = func(batch arrow.RecordBatch) func(int) bool {
		kept := sync.OnceValue(func() []int32 { return m.Keep(batch, vector.Sequence(nil, int(batch.NumRows()))) })
		return func(row int) bool {
			_, isKept := slices.BinarySearch(kept(), int32(row))
			return isKept
		}
	}
	return c
}

// mostLookUps is the number of ids beyond which Bloom filters rule out too little to be worth fetching.
const mostLookUps = 256

// AnyOf holds where a column has one of some values. If those are too many to look up, it holds everywhere.
func AnyOf(column string, values []string) expr.Expr {
	if len(values) > mostLookUps {
		return nil
	}
	var each []expr.Expr
	for _, value := range values {
		each = append(each, expr.Compare(column, expr.Equal, value))
	}
	return expr.Or(each...)
}
