package usage

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Past mostAttributes keys, a table's further ones share a line. Some programs put ids in their keys.
const (
	mostAttributes  = 2000
	otherAttributes = "(other attributes)"
)

var valueColumn = arrow.NewSchema([]arrow.Field{{Name: "value", Type: vector.String, Nullable: true}}, nil)

// byAttribute covers the attributes of events, links and exemplars too, and promoted columns.
func (m *measure) byAttribute(ctx context.Context) error {
	columns := slices.DeleteFunc(attribute.Columns(m.table.Schema), func(c attribute.Column) bool {
		return role.Of(c.Field) == role.Bulky // The restore columns hold little besides types.
	})
	if len(columns) == 0 {
		return nil
	}
	// The columns of single attributes go last, for found.add.
	isSingle := func(c attribute.Column) bool { return c.Form == attribute.Single }
	singles := slices.DeleteFunc(slices.Clone(columns), func(c attribute.Column) bool { return !isSingle(c) })
	columns = append(slices.DeleteFunc(columns, isSingle), singles...)
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	var groups []group
	err := m.eachFooter(ctx, func(place int, footer *datafile.Reader) {
		groups = append(groups, m.groupsOf(place, footer, fields)...)
	})
	if err != nil {
		return err
	}
	d := attributeDivider{measure: m, readers: attribute.NewReaders(columns)}
	d.format, err = datafile.NewFormat(valueColumn, datafile.Options{})
	if err != nil {
		return err
	}
	return m.readSample(ctx, groups, fields, d.divide)
}

type attributeDivider struct {
	*measure
	readers []*attribute.Reader
	format  *datafile.Format
}

// found is what a batch has of one attribute.
type found struct {
	tally   *tally
	rows    int
	lastRow int32
	values  []*values // by column; nil where it has none
}

// values are an attribute's in one column.
type values struct {
	*vector.Builder
	ids vector.LongTexts[int32]
}

func (d attributeDivider) divide(g group, batch arrow.RecordBatch, live []int32, into shares) error {
	all := d.collect(batch, live)
	for _, f := range all {
		into.add(f.tally, float64(f.rows), 0)
	}
	for i := range d.readers {
		stored := g.columnBytes[i] * float64(len(live)) / g.liveRows
		if err := d.divideColumn(all, i, stored, into); err != nil {
			return err
		}
	}
	return nil
}

// collect sorts a batch's values by attribute and column.
func (d attributeDivider) collect(batch arrow.RecordBatch, live []int32) map[string]*found {
	all := map[string]*found{}
	columns := make([]func(int, attribute.Visit), len(d.readers))
	for i, reader := range d.readers {
		columns[i] = reader.Over(batch)
	}
	var row int32
	var column int
	visit := func(key, value string) {
		f := all[key]
		if f == nil {
			f = d.begin(all, key)
		}
		f.add(row, column, value, d.readers[column].Converts())
	}
	for _, row = range live {
		for column = range columns {
			columns[column](int(row), visit)
		}
	}
	return all
}

func (d attributeDivider) begin(all map[string]*found, key string) *found {
	if d.tallies[key] == nil && len(d.tallies) >= mostAttributes {
		key = otherAttributes
	}
	if all[key] == nil {
		all[key] = &found{tally: d.tally(key), lastRow: -1, values: make([]*values, len(d.readers))}
	}
	return all[key]
}

// add counts a converted value as distinct only if the row has shown no text of the attribute.
// A typed column spells a time or a large double in another way, and each would count twice.
func (f *found) add(row int32, column int, value string, isConverted bool) {
	isFirst := f.lastRow != row
	if isFirst {
		f.lastRow = row
		f.rows++
	}
	if f.values[column] == nil {
		f.values[column] = &values{Builder: vector.NewBuilder(valueColumn)}
	}
	v := f.values[column]
	cell := v.Column(0)
	known := cell.Dictionary.Len()
	cell.SetInt(v.ids.Get(value, cell.Dictionary.Add))
	v.EndRow()
	if isConverted && isFirst || !isConverted && cell.Dictionary.Len() > known {
		f.tally.distinct.add(value)
	}
}

// divideColumn weighs each attribute by encoding its values as a column of their own.
func (d attributeDivider) divideColumn(all map[string]*found, column int, stored float64, into shares) error {
	weights, total := map[*tally]float64{}, 0.0
	for _, f := range all {
		if f.values[column] == nil {
			continue
		}
		weight, err := encodedSize(d.format, f.values[column].Batch(), nil)
		if err != nil {
			return err
		}
		weights[f.tally], total = weight, total+weight
	}
	if d.readers[column].Form == attribute.Nested { // The rest of it is such things as events' names and times.
		stored = min(stored, total)
	}
	for t, weight := range weights {
		into.add(t, 0, stored*weight/total)
	}
	return nil
}
