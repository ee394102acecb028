package match

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// textColumn searches one column, and each of its dictionaries' entries only once.
type textColumn struct {
	name  string
	holds func(cell string) bool
	// isValue says that a cell which is no text stands for an attribute or a body all the same.
	isValue bool
	memos   []*vector.Memo[bool] // for each array of texts in the column
}

// holdsText looks for a Text in every column.
func holdsText(schema *arrow.Schema, text Text) expr.Expr {
	var parts []expr.Expr
	s := newSearcher(schema, text)
	forms := map[string]attribute.Form{}
	for _, c := range attribute.Columns(schema) {
		forms[c.Name] = c.Form
	}
	for _, field := range schema.Fields() {
		c := &textColumn{name: field.Name, holds: s.forColumn(field, forms)}
		steps, _ := rows.MappedPath(field)
		c.isValue = forms[field.Name] == attribute.Single || len(steps) > 0 && steps[0] == "body"
		if key := rows.PromotedAttribute(field); key != "" && s.in(key) {
			c.holds = func(string) bool { return true } // In the pinot schema, nothing else in the row has the key.
		}
		hasTexts := arrow.IsNested(field.Type.ID()) || arrow.IsBaseBinary(field.Type.ID())
		if (hasTexts || c.isValue) && field.Name != hive.OrgColumn {
			parts = append(parts, expr.Rows([]string{c.name}, c.overBatch))
		}
	}
	return expr.Or(parts...)
}

// forColumn returns the search that suits a column's texts.
func (s *searcher) forColumn(field arrow.Field, forms map[string]attribute.Form) func(string) bool {
	form, holdsAttributes := forms[field.Name]
	steps, isMapped := rows.MappedPath(field)
	switch {
	case holdsAttributes && (form == attribute.Map || form == attribute.Single):
		return s.in
	case holdsAttributes && form == attribute.Object:
		return s.inAttributes
	case isMapped:
		return s.forPath(steps)
	case field.Name == rows.RestoreColumn:
		return s.inRestore
	case field.Name == rows.RestoreScopeColumn:
		return s.inRestoreScope
	case holdsAttributes:
		return s.inStructure
	case slices.Contains([]role.Role{role.TraceID, role.SpanID, role.ParentSpanID}, role.Of(field)),
		s.isMapping: // The column may be its uuid or its ingest time.
		return s.inLabel
	}
	return s.forField(field.Name)
}

func (c *textColumn) overBatch(batch arrow.RecordBatch) expr.RowTest {
	column, used := vector.Named(batch, c.name), 0
	if column == nil || column.NullN() == column.Len() {
		return func(int) bool { return false }
	}
	return c.over(column, &used)
}

// over returns the test of an array's cells. Used counts the memos that the batch has taken.
func (c *textColumn) over(cells arrow.Array, used *int) func(i int) bool {
	var holds func(i int) bool
	switch typed := cells.(type) {
	case array.ListLike: // A map is a list of structs.
		item := c.over(typed.ListValues(), used)
		holds = func(i int) bool {
			for at, end := typed.ValueOffsets(i); at < end; at++ {
				if item(int(at)) {
					return true
				}
			}
			return false
		}
	case *array.Struct:
		fields := make([]func(int) bool, typed.NumField())
		for n := range fields {
			fields[n] = c.over(typed.Field(n), used)
		}
		holds = func(i int) bool { return slices.ContainsFunc(fields, func(f func(int) bool) bool { return f(i) }) }
	default:
		holds = c.overScalars(cells, used)
	}
	if cells.NullN() == 0 {
		return holds
	}
	return func(i int) bool { return cells.IsValid(i) && holds(i) }
}

func (c *textColumn) overScalars(cells arrow.Array, used *int) func(i int) bool {
	if !vector.IsText(cells) {
		return func(i int) bool { return c.isValue && c.holds(attribute.CellText(vector.Value(cells, i))) }
	}
	if *used == len(c.memos) {
		c.memos = append(c.memos, &vector.Memo[bool]{})
	}
	*used++
	return c.memos[*used-1].Over(cells, c.holds)
}
