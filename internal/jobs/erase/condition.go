package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Condition picks the rows to erase.
type Condition interface {
	// Matching returns the rows of a snapshot that meet the condition, or an Unjudged if the table does not tell.
	Matching(ctx context.Context, t *table.Snapshot) (Match, error)
	// Describe tells what kind of condition it is. It gives no value.
	Describe() string
}

// Match is what a condition finds in a snapshot.
type Match struct {
	// Rows are values of table.RowID, from a scan of the snapshot's Files.
	Rows *roaring64.Bitmap
	// Lacking names the columns on which the condition depends, but which some of the files were written without.
	Lacking []string
	// Unexplained names the columns that may be the only place of a wanted attribute, but do not say what they hold.
	Unexplained []string
}

// Unjudged says why a condition cannot be judged on a table.
type Unjudged struct{ Cause error }

func (u Unjudged) Error() string {
	return "the condition cannot be judged on it, so its rows were left: " + u.Cause.Error()
}

// Attributes is met by a row that has, for each key, one of that key's values. They may be at any level.
type Attributes map[string][]string

// Describe implements Condition.
func (a Attributes) Describe() string { return "attributes " + strings.Join(a.keys(), ", ") }

func (a Attributes) keys() []string { return slices.Sorted(maps.Keys(a)) }

// Matching implements Condition.
func (a Attributes) Matching(ctx context.Context, t *table.Snapshot) (Match, error) {
	match, columns := Match{Rows: roaring64.New()}, a.columnsOf(t)
	if archive.IsSummary(t.Ref) && len(columns) == 0 {
		return match, nil // It counts rows, and has none of these values.
	}
	var tests []*attributeTest
	for _, key := range a.keys() {
		isOther := func(c attribute.Column) bool { return !c.Own && c.Key != key }
		holders := slices.DeleteFunc(slices.Clone(columns), isOther)
		if len(holders) == 0 {
			return match, Unjudged{fmt.Errorf("no column is known to hold the attribute %s; "+
				"name its column with --where and --table, or give --config", key)}
		}
		if someFileLacksAll(t, holders) {
			match.Lacking = append(match.Lacking, attribute.Names(holders)...)
		}
		match.Unexplained = append(match.Unexplained, unexplained(t, key)...)
		tests = append(tests, newAttributeTest(columns, key, a[key]))
	}
	wanted := append(table.Only(t.Schema, attribute.Names(columns)...).Fields(), table.RowID)
	scan := table.Scan{Files: t.Files, Columns: arrow.NewSchema(wanted, nil)}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		for _, test := range tests {
			live = test.keep(batch, live)
		}
		ids := vector.Named(batch, table.RowID.Name)
		for _, row := range live {
			id, _ := vector.Int(ids, int(row))
			match.Rows.Add(uint64(id))
		}
		return nil
	})
	return match, err
}

func someFileLacksAll(t *table.Snapshot, columns []attribute.Column) bool {
	return slices.ContainsFunc(t.Files, func(f table.File) bool {
		return !slices.ContainsFunc(columns, func(c attribute.Column) bool { return !t.Lacks(f, c.Field) })
	})
}

// unexplained returns the columns to which pinot may have moved an attribute, under another name than its key.
func unexplained(t *table.Snapshot, key string) []string {
	columns := attribute.Columns(t.Schema)
	if slices.ContainsFunc(columns, func(c attribute.Column) bool { return c.Key == key }) {
		return nil
	}
	return attribute.Names(slices.DeleteFunc(columns, func(c attribute.Column) bool { return !c.Guessed }))
}

// columnsOf returns the columns in which to look.
func (a Attributes) columnsOf(t *table.Snapshot) []attribute.Column {
	columns := attribute.Columns(t.Schema)
	if archive.IsSummary(t.Ref) {
		columns = append(columns, archive.SummaryAttributes(t.Schema)...)
	}
	// A map has every attribute, so the promoted columns beside it need not be read.
	hasMap := slices.ContainsFunc(columns, func(c attribute.Column) bool { return c.Form == attribute.Map })
	return slices.DeleteFunc(columns, func(c attribute.Column) bool {
		return c.Form == attribute.Single && (hasMap || a[c.Key] == nil)
	})
}

// attributeTest looks for one key.
type attributeTest struct {
	key     string
	readers []*attribute.Reader
	values  []map[string]bool // by reader: the texts that match
}

func newAttributeTest(columns []attribute.Column, key string, values []string) *attributeTest {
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

// keep returns those of the rows that have the attribute.
func (t *attributeTest) keep(batch arrow.RecordBatch, live []int32) []int32 {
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
	matches := func(s stored) bool { return t.values[s.reader][s.text] && !t.isConvertedCopy(s, ofRow) }
	return slices.DeleteFunc(live, func(row int32) bool {
		ofRow = ofRow[:0]
		for reader = range columns {
			columns[reader](int(row), visit)
		}
		return !slices.ContainsFunc(ofRow, matches)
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
