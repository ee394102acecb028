// Package seriesid finds the series of stored points. Rows have had its id only since the column was added.
package seriesid

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	instrumentColumn = "otel_instrument" // It is null in the rows of other signals.
	sumColumn        = "otel_histogram_sum"
	bucketsColumn    = "otel_histogram_bucket_counts"
)

// keyColumns are those whose whole cells count towards an id.
var keyColumns = slices.Concat(restore.LevelColumns, []string{
	"otel_name", instrumentColumn, "otel_unit", "otel_description", "otel_scope_name", "otel_scope_version",
	"otel_sum_is_monotonic", "otel_sum_aggregation_temporality", "otel_histogram_aggregation_temporality",
	"otel_exponential_histogram_aggregation_temporality", "otel_histogram_explicit_bounds", "otel_summary_quantiles",
})

// Columns are those that it takes to rebuild a point, but for its times and some of its numbers.
var Columns = append([]string{
	sumColumn, bucketsColumn, "otel_summary_values", "otel_gauge_value", "otel_sum_value", "otel_exemplars",
}, keyColumns...)

// LacksColumn reports whether a table has metrics in the otel schema, and no column for their series.
func LacksColumn(schema *arrow.Schema) bool {
	hasPoints := restore.MayHold(schema, request.Metrics) && schema.HasField(rows.RestoreScopeColumn)
	return hasPoints && !schema.HasField(rows.SeriesColumn)
}

// AreIn reports whether each point of a file has its id. Another engine may have changed a row and kept its old id.
func AreIn(s *table.Snapshot, f table.File) bool {
	if f.Series != "" {
		return true
	}
	s, f = s.Locate(f)
	isOurs, nulls := f.IngestDay != table.NoDay || s.Format == table.Hive, f.Stats().NullCount
	return isOurs && nulls[rows.SeriesColumn] != nil && nulls[rows.SeriesColumn] == nulls[instrumentColumn]
}

// FillMissing returns the edit that gives their ids to the points of the files that fail AreIn.
func FillMissing(s *table.Snapshot) table.Edit {
	return func(f table.File) table.EditBatch {
		if !s.Schema.HasField(rows.SeriesColumn) || AreIn(s, f) {
			return nil
		}
		finder := NewFinder()
		return func(batch arrow.RecordBatch) (arrow.RecordBatch, bool) {
			// A row that cannot be rebuilt keeps a null, and must not stop the upkeep of the others.
			ids, _ := finder.IDs(batch, vector.Sequence(nil, int(batch.NumRows())))
			return vector.WithColumn(batch, rows.SeriesColumn, ids), true
		}
	}
}

// Finder works ids out from the other columns. It rebuilds only one of the rows that are alike.
type Finder struct {
	keys      *vector.Keys
	ids       map[string]int64 // by key
	size      int              // of those two
	rebuilder *restore.Rebuilder
}

// mostRemembered bounds a Finder's memory, in bytes.
const mostRemembered = 32 << 20

// NewFinder returns one for one goroutine.
func NewFinder() *Finder { return &Finder{rebuilder: restore.NewRebuilder()} }

// IDs returns a column with the ids of some rows of a batch that has the Columns. Its other cells are null, as are
// those of rows that are no points or cannot be rebuilt. The error is that of the first that cannot.
func (f *Finder) IDs(batch arrow.RecordBatch, chosen []int32) (_ *array.Int64, fault error) {
	if f.keys == nil || f.size > mostRemembered {
		f.keys, f.ids, f.size = vector.NewKeys(keyColumns...), map[string]int64{}, 0
	}
	f.rebuilder.Use(batch)
	defer f.rebuilder.LetGo()
	ids, isValid := make([]int64, batch.NumRows()), make([]bool, batch.NumRows())
	instruments, keyOf := vector.Named(batch, instrumentColumn), f.keysOver(batch)
	var key, previous []byte
	var id int64
	var err error
	for _, row := range chosen {
		if instruments == nil || instruments.IsNull(int(row)) {
			continue
		}
		// A sorted file has the rows of a series together.
		if previous, key = key, keyOf(previous[:0], int(row)); !bytes.Equal(key, previous) {
			id, err = f.idOf(key, int(row))
		}
		if ids[row], isValid[row] = id, err == nil; fault == nil {
			fault = err
		}
	}
	f.size += f.keys.Growth()
	column := array.NewInt64Builder(memory.DefaultAllocator)
	column.AppendValues(ids, isValid)
	return column.NewInt64Array(), fault
}

// keysOver adds to the keys what else decides how many numbers a histogram has.
func (f *Finder) keysOver(batch arrow.RecordBatch) func(key []byte, row int) []byte {
	keyOf, sums := f.keys.Over(batch), vector.Named(batch, sumColumn)
	buckets, hasBuckets := vector.Named(batch, bucketsColumn).(*array.List)
	if !hasBuckets {
		return keyOf
	}
	return func(key []byte, row int) []byte {
		start, end := buckets.ValueOffsets(row)
		key = binary.LittleEndian.AppendUint32(keyOf(key, row), uint32(end-start))
		if sums.IsValid(row) {
			key = append(key, 's')
		}
		return key
	}
}

func (f *Finder) idOf(key []byte, row int) (int64, error) {
	if id, isKnown := f.ids[string(key)]; isKnown {
		return id, nil
	}
	err := f.rebuilder.Add(row)
	rebuilt := f.rebuilder.Take()
	if err != nil {
		return 0, err
	}
	var point request.Record
	point.Walk(rebuilt[0], func() bool { return false })
	const perEntry = 48
	id := rows.SeriesID(&point)
	f.ids[string(key)], f.size = id, f.size+perEntry+len(key)
	return id, nil
}
