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

// textColumn searches one column, and each entry of a batch's dictionaries only once.
// It keeps nothing from one batch to the next, so any number of goroutines may use it.
type textColumn struct {
	name  string
	holds func(cell string) bool
	// finder is set if it finds the text in each cell that holds, and so can pass over the others.
	finder *finder
	// isValue says that a cell which is no text stands for an attribute or a body all the same.
	isValue bool
}

// holdsText looks for a Text in every column. It is a sieve, so a scan runs it on every core.
func holdsText(schema *arrow.Schema, text Text) expr.Expr {
	columns := textColumns(schema, text)
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	return expr.SearchRows(names, func(batch arrow.RecordBatch) expr.RowTest {
		var tests []cellTest
		for _, c := range columns {
			tests = append(tests, c.over(vector.Named(batch, c.name)))
		}
		return anyOf(tests)
	})
}

func textColumns(schema *arrow.Schema, text Text) (columns []textColumn) {
	s := newSearcher(schema, text)
	forms := map[string]attribute.Form{}
	for _, c := range attribute.Columns(schema) {
		forms[c.Name] = c.Form
	}
	for _, field := range schema.Fields() {
		c := textColumn{name: field.Name, holds: s.forColumn(field, forms), finder: s.finder}
		steps, _ := rows.MappedPath(field)
		c.isValue = forms[field.Name] == attribute.Single || len(steps) > 0 && steps[0] == "body"
		if field.Name == rows.RestoreColumn || field.Name == rows.RestoreScopeColumn {
			c.finder = nil // Their OTLP has numbers that are not spelled out.
		}
		if key := rows.PromotedAttribute(field); key != "" && s.in(key) {
			// In the pinot schema, nothing else in the row has the key.
			c.holds, c.finder = func(string) bool { return true }, nil
		}
		hasTexts := arrow.IsNested(field.Type.ID()) || arrow.IsBaseBinary(field.Type.ID())
		if (hasTexts || c.isValue) && field.Name != hive.OrgColumn {
			columns = append(columns, c)
		}
	}
	return columns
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

// cellTest reports whether a cell of some array holds the text. It is nil if none does, as is so for most.
type cellTest = func(i int) bool

func anyOf(tests []cellTest) cellTest {
	tests = slices.DeleteFunc(tests, func(test cellTest) bool { return test == nil })
	if len(tests) == 0 {
		return nil
	}
	return func(i int) bool { return slices.ContainsFunc(tests, func(holds cellTest) bool { return holds(i) }) }
}

func (c textColumn) over(cells arrow.Array) cellTest {
	if cells == nil || cells.NullN() == cells.Len() {
		return nil
	}
	var holds cellTest
	switch typed := cells.(type) {
	case array.ListLike: // A map is a list of structs.
		holds = someItem(typed, c.over(typed.ListValues()))
	case *array.Struct:
		fields := make([]cellTest, typed.NumField())
		for n := range fields {
			fields[n] = c.over(typed.Field(n))
		}
		holds = anyOf(fields)
	case *array.Dictionary:
		holds = c.overDictionary(typed)
	case *array.String, *array.Binary:
		holds = c.overTexts(cells)
	default:
		if c.isValue {
			holds = func(i int) bool { return c.holds(attribute.CellText(vector.Value(cells, i))) }
		}
	}
	if holds == nil || cells.NullN() == 0 {
		return holds
	}
	return func(i int) bool { return cells.IsValid(i) && holds(i) }
}

func someItem(lists array.ListLike, holds cellTest) cellTest {
	if holds == nil {
		return nil
	}
	return func(i int) bool {
		for at, end := lists.ValueOffsets(i); at < end; at++ {
			if holds(int(at)) {
				return true
			}
		}
		return false
	}
}

func (c textColumn) overDictionary(cells *array.Dictionary) cellTest {
	if cells.Dictionary().Len() > cells.Len() { // Many small batches share it, and each uses only a part.
		return new(vector.Memo[bool]).Over(cells, c.holds)
	}
	holds, ids := c.overTexts(cells.Dictionary()), arrow.GetValues[int32](cells.Data(), 1)
	if holds == nil {
		return nil
	}
	return func(i int) bool { return holds(int(ids[i])) }
}

func (c textColumn) overTexts(texts arrow.Array) cellTest {
	marks := slices.Repeat([]bool{true}, texts.Len())
	if c.finder != nil {
		marks = c.finder.candidates(texts)
	}
	for i := range marks {
		marks[i] = marks[i] && c.holds(vector.Text(texts, i))
	}
	if !slices.Contains(marks, true) {
		return nil
	}
	return func(i int) bool { return marks[i] }
}
