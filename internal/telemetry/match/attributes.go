package match

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Columns returns those of a table's columns, and of some further ones, in which the attributes are looked for.
func (c Condition) Columns(schema *arrow.Schema, further ...attribute.Column) []attribute.Column {
	columns, keys := append(attribute.Columns(schema), further...), c.Keys()
	// A map has every attribute, so the promoted columns beside it need not be read.
	hasMap := slices.ContainsFunc(columns, func(c attribute.Column) bool { return c.Form == attribute.Map })
	return slices.DeleteFunc(columns, func(c attribute.Column) bool {
		return c.Form == attribute.Single && (hasMap || !slices.Contains(keys, c.Key))
	})
}

// Holders returns those of the columns that would have a record's own attribute of some key.
func Holders(columns []attribute.Column, key string) []attribute.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c attribute.Column) bool { return !c.Own && c.Key != key })
}

// attributeTest looks for one key.
type attributeTest struct {
	key     string
	readers []*attribute.Reader
	values  []map[string]bool // by reader: the texts that match
}

func newAttributeTest(columns []attribute.Column, key string, values ...string) *attributeTest {
	test := &attributeTest{key: key, readers: attribute.NewReaders(columns, key)}
	for _, c := range columns {
		texts := map[string]bool{}
		for _, value := range values {
			if text, fits := c.TextOf(value); fits {
				texts[text] = true
			}
		}
		test.values = append(test.values, texts)
	}
	return test
}

// stored is one of a row's values of the key, as a reader gives it.
type stored struct {
	reader int
	text   string
}

func (t *attributeTest) hasEqual(ofRow []stored) bool {
	return slices.ContainsFunc(ofRow, func(s stored) bool {
		return t.values[s.reader][s.text] && !t.isConvertedCopy(s, ofRow)
	})
}

// meets returns the test of a comparison with the attributeTest's own value.
func (t *attributeTest) meets(c Comparison) func(ofRow []stored) bool {
	return func(ofRow []stored) bool {
		if c.Operator == "!=" {
			return len(ofRow) > 0 && !t.hasEqual(ofRow)
		}
		return slices.ContainsFunc(ofRow, func(s stored) bool { return c.admits(s.text) })
	}
}

// where holds for the rows whose values of the key pass a test.
func (t *attributeTest) where(pass func(ofRow []stored) bool) expr.Expr {
	var names []string
	for _, reader := range t.readers {
		names = append(names, reader.Name)
	}
	return expr.Rows(names, func(batch arrow.RecordBatch) expr.RowTest {
		columns := make([]func(int, attribute.Visit), len(t.readers))
		for i, reader := range t.readers {
			columns[i] = reader.Over(batch)
		}
		var ofRow []stored
		var reader int
		visit := func(key, value string) {
			if key == t.key {
				ofRow = append(ofRow, stored{reader, value})
			}
		}
		return func(row int) bool {
			ofRow = ofRow[:0]
			for reader = range columns {
				columns[reader](row, visit)
			}
			return pass(ofRow)
		}
	})
}

// isConvertedCopy reports whether a value is a typed column's copy of a text that the row has too.
// That text then decides, since the column takes "007" and "7" for the same.
func (t *attributeTest) isConvertedCopy(s stored, ofRow []stored) bool {
	column := t.readers[s.reader].Column
	return column.Converts() && slices.ContainsFunc(ofRow, func(other stored) bool {
		text, fits := column.TextOf(other.text)
		return !t.readers[other.reader].Converts() && fits && text == s.text
	})
}
