package match

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// textTest looks for a Text in every column.
type textTest struct{ columns []*textColumn }

// textColumn searches one column, and each of its dictionaries' entries only once.
type textColumn struct {
	name  string
	holds func(cell string) bool
	// isValue says that a cell which is no text stands for an attribute or a body all the same.
	isValue bool
	memos   []*vector.Memo[bool] // for each array of texts in the column
}

func newTextTest(schema *arrow.Schema, text Text) *textTest {
	test, s := &textTest{}, newSearcher(schema, text)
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
			test.columns = append(test.columns, c)
		}
	}
	return test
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

// keep returns those of the rows that hold the text.
func (t *textTest) keep(batch arrow.RecordBatch, live []int32) []int32 {
	var columns []func(row int) bool
	for _, c := range t.columns {
		if column := vector.Named(batch, c.name); column != nil && column.NullN() < column.Len() {
			var used int
			columns = append(columns, c.over(column, &used))
		}
	}
	return slices.DeleteFunc(live, func(row int32) bool {
		return !slices.ContainsFunc(columns, func(holds func(int) bool) bool { return holds(int(row)) })
	})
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
