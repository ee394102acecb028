package rewriter

import (
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// The points of one request share their times and their message id, and a row group stores those once.
// In order of metric they would be stored again for each metric, which takes more room than the values do.
// In order of resource, a query of one metric would read every row group. So metrics are sorted in bands:
// a band has metrics whose names follow each other, and within it the series are in order of resource.
//
// bandSeries is how many series of each resource make a band. A request's own values take about 26 bytes.
const bandSeries = 32

// mostCountedSeries bounds the memory with which the bands are found.
const mostCountedSeries = 1 << 20

const bandColumn = "lakehouse_band"

// order is how a file's rows are sorted.
type order struct {
	columns []string // the sort key, after the band
	// firstNames has that of each band but the first. NameColumn is set if there are any.
	firstNames []string
	nameColumn string
}

// census counts the series of some metrics, and their resources.
type census struct {
	series    int
	resources roaring.Bitmap
}

func (c *census) isBand() bool {
	return c.series >= bandSeries*max(int(c.resources.GetCardinality()), 1)
}

// findBands reads the names and the ids of all rows.
func (o *order) findBands(source rowSource, schema *arrow.Schema) error {
	o.nameColumn = role.Columns(schema, role.MetricName)[0]
	byName, err := o.takeCensus(source, schema)
	var band census
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		if i > 0 && band.isBand() {
			o.firstNames, band = append(o.firstNames, name), census{}
		}
		band.series += byName[name].series
		band.resources.Or(&byName[name].resources)
	}
	if len(o.firstNames) > 0 && !band.isBand() { // The last few metrics join the band before.
		o.firstNames = o.firstNames[:len(o.firstNames)-1]
	}
	return err
}

func (o *order) takeCensus(source rowSource, schema *arrow.Schema) (map[string]*census, error) {
	idColumn := role.Columns(schema, role.Series)[0]
	columns, byName, seen := table.Only(schema, o.nameColumn, idColumn), map[string]*census{}, map[int64]struct{}{}
	return byName, source(columns, func(batch arrow.RecordBatch, rows []int32) error {
		names, ids := vector.Named(batch, o.nameColumn), vector.Named(batch, idColumn)
		for _, row := range rows {
			id, _ := vector.Int(ids, int(row))
			if _, isSeen := seen[id]; isSeen || len(seen) == mostCountedSeries {
				continue
			}
			seen[id] = struct{}{}
			name := vector.Text(names, int(row))
			if byName[name] == nil {
				byName[strings.Clone(name)] = &census{}
			}
			byName[name].series++
			byName[name].resources.Add(uint32(uint64(id) >> (64 - role.ResourceBits)))
		}
		return nil
	})
}

// needs names the columns that keysOf reads.
func (o *order) needs() []string { return append([]string{o.nameColumn}, o.columns...) }

// by names the columns of keysOf, the most significant first.
func (o *order) by() []string {
	if len(o.firstNames) == 0 {
		return o.columns
	}
	return append([]string{bandColumn}, o.columns...)
}

// keysOf returns a batch with the same rows, which can be sorted.
func (o *order) keysOf(batch arrow.RecordBatch) arrow.RecordBatch {
	if len(o.firstNames) == 0 {
		return batch
	}
	var memo vector.Memo[int64]
	bandAt := memo.OverNullable(vector.Named(batch, o.nameColumn), func(name string) int64 {
		band, isFirst := slices.BinarySearch(o.firstNames, name)
		if isFirst {
			band++
		}
		return int64(band)
	})
	bands := make([]int64, batch.NumRows())
	for row := range bands {
		bands[row] = bandAt(row)
	}
	return vector.AppendColumn(batch, bandColumn, vector.Longs(bands))
}
