package attribute

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// Fill returns the edit that sets each null of a table's promoted columns as ingest would have set it.
func Fill(schema *arrow.Schema) table.Edit {
	return fillWhere(schema, func(table.File, arrow.Field) bool { return true })
}

// FillMissing is Fill for only the files that may have been written without the column, and also gives points the ids
// of their series. Every rewrite needs it: the new file has all of the table's columns, and would hide that one was
// never filled.
func FillMissing(s *table.Snapshot) table.Edit {
	isMissing := func(f table.File, column arrow.Field) bool { return !f.HasStatsOf(column.Name) }
	return fillWhere(s.Schema, isMissing).And(seriesid.FillMissing(s))
}

func fillWhere(schema *arrow.Schema, wanted func(table.File, arrow.Field) bool) table.Edit {
	promoted, sources := rows.PromotedColumns(schema), Merged(schema)
	return func(f table.File) table.EditBatch {
		var fillers []*filler
		for _, column := range promoted.Fields() {
			if key := rows.PromotedAttribute(column); wanted(f, column) {
				fillers = append(fillers, &filler{column: column, key: key, sources: NewReaders(sources, key)})
			}
		}
		if len(fillers) == 0 {
			return nil
		}
		return func(batch arrow.RecordBatch) (_ arrow.RecordBatch, changed bool) {
			for _, filler := range fillers {
				if filled := filler.fill(batch); filled != nil {
					batch, changed = vector.WithColumn(batch, filler.column.Name, filled), true
				}
			}
			return batch, changed
		}
	}
}

// filler fills one promoted column.
type filler struct {
	column  arrow.Field
	key     string
	sources []*Reader
}

// cell is a text as the column holds it.
type cell struct {
	word     int64
	converts bool
	// needsType says that the text alone does not tell the cell.
	needsType bool
}

// fill returns the batch's column with its nulls filled, or nil if none of them gets a value.
func (f *filler) fill(batch arrow.RecordBatch) arrow.Array {
	stored := vector.Named(batch, f.column.Name)
	if stored == nil || stored.NullN() == 0 {
		return nil
	}
	schema, kind := arrow.NewSchema([]arrow.Field{f.column}, nil), f.column.Type.ID()
	builder, textOf := vector.NewBuilder(schema), lookUp(f.sources, batch, f.key)
	out, kept := builder.Column(0), alone(stored)
	convert := func(text string) cell { return convertText(out, kind, text) }
	var converted vector.LongTexts[cell]
	var changed bool
	for row := range int(batch.NumRows()) {
		if stored.IsValid(row) {
			builder.AppendRows(kept, []int32{int32(row)})
			continue
		}
		c := converted.Get(textOf(row), convert)
		if c.needsType {
			c = f.convertRestored(batch, row, c)
		}
		if c.converts {
			rows.SetWord(out, kind, c.word)
			changed = true
		}
		builder.EndRow()
	}
	if !changed {
		return nil
	}
	return builder.Batch().Column(0)
}

func alone(column arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

// lookUp returns a function that gives the text of a row's attribute, or "". The last reader that has it wins.
func lookUp(readers []*Reader, batch arrow.RecordBatch, key string) func(row int) string {
	var columns []func(int, Visit)
	for _, r := range readers {
		columns = append(columns, r.Over(batch))
	}
	var found string
	visit := func(k, value string) {
		if k == key {
			found = value
		}
	}
	return func(row int) string {
		found = ""
		for _, each := range columns {
			each(row, visit)
		}
		return found
	}
}

// convertText converts as ingest does. Every value converts as its text does, but for a few doubles: the shortest
// text of one above 2^53 may name another integer, and neither -0 nor NaN keeps its bits.
func convertText(out *vector.Column, kind arrow.Type, text string) (c cell) {
	switch {
	case text == "":
		return cell{}
	case kind == arrow.STRING:
		return cell{word: int64(out.Dictionary.Add(text)), converts: true}
	}
	c.word, c.converts = rows.Value{Kind: rows.Text, Text: text}.Convert(kind)
	if x, err := strconv.ParseFloat(text, 64); err == nil && (math.Abs(x) >= 1<<53 || math.IsNaN(x) || text == "-0") {
		c.needsType = strconv.FormatFloat(x, 'f', -1, 64) == text
	}
	return c
}

// convertRestored converts the attribute as it was sent. Only the otel schema keeps that; in others, the text stands.
func (f *filler) convertRestored(batch arrow.RecordBatch, row int, fromText cell) (c cell) {
	rebuilder := restore.NewRebuilder()
	rebuilder.Use(batch)
	if rebuilder.Add(row) != nil {
		return fromText
	}
	var r rows.Row
	r.Walk(rebuilder.Take()[0], func() bool { return false })
	for _, level := range []pcommon.Map{r.Attributes, r.Scope.Attributes(), r.Resource.Attributes()} {
		if value, found := rows.Last(level, f.key); found {
			c.word, c.converts = r.ValueOf(value).Convert(f.column.Type.ID())
			return c
		}
	}
	return fromText
}
