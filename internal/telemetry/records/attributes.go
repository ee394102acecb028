package records

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Attributes reads those of a record, with the resource's first and its own last. Of two with one key, the inner wins.
func (t Table) Attributes() Field[attribute.List] {
	readers := attribute.NewReaders(t.Column.attributes)
	over := func(batch arrow.RecordBatch) func(int) attribute.List {
		levels := make([]func(int, attribute.Visit), len(readers))
		for i, reader := range readers {
			reader.Copies = true
			levels[i] = reader.Over(batch)
		}
		var merged attribute.List
		var outer int // how many of those are of the levels before
		add := func(key, value string) {
			if at := slices.IndexFunc(merged[:outer], func(p attribute.Pair) bool { return p.Key == key }); at >= 0 {
				merged, outer = slices.Delete(merged, at, at+1), outer-1
			}
			merged = append(merged, attribute.Pair{Key: key, Value: value})
		}
		return func(row int) attribute.List {
			merged = merged[:0]
			for _, level := range levels {
				outer = len(merged)
				level(row, add)
			}
			return slices.Clone(merged)
		}
	}
	return Field[attribute.List]{attribute.Names(t.Column.attributes), over}
}

// AttributeVisitor is Attributes for a reader of very many records. It copies nothing, so the texts last only
// as long as their batch. Where a schema keeps the levels apart, a key may come twice, and then the last counts.
type AttributeVisitor struct {
	Columns []string
	// Over returns a function that is valid until the next call.
	Over func(arrow.RecordBatch) func(row int, visit attribute.Visit)
}

// EachAttribute returns a visitor for one goroutine.
func (t Table) EachAttribute() AttributeVisitor { return visitorOf(t.Column.attributes) }

func visitorOf(columns []attribute.Column) AttributeVisitor {
	readers := attribute.NewReaders(columns)
	over := func(batch arrow.RecordBatch) func(int, attribute.Visit) {
		levels := make([]func(int, attribute.Visit), len(readers))
		for i, reader := range readers {
			levels[i] = reader.Over(batch)
		}
		return func(row int, visit attribute.Visit) {
			for _, level := range levels {
				level(row, visit)
			}
		}
	}
	return AttributeVisitor{attribute.Names(columns), over}
}

// hasAttribute holds for a record that has one among those whose key and value both pass.
func (t Table) hasAttribute(key, value func(string) bool) expr.Expr {
	if columns := t.Column.attributes; len(columns) == 1 && columns[0].Form == attribute.Map {
		return expr.SomeEntry(columns[0].Name, key, value)
	}
	return t.Attributes().Where(func(all attribute.List) bool {
		return slices.ContainsFunc(all, func(p attribute.Pair) bool { return key(p.Key) && value(p.Value) })
	})
}

func among(values ...string) func(string) bool {
	return func(s string) bool { return slices.Contains(values, s) }
}
