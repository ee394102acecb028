package datafile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Stats describe the rows of a file.
type Stats struct {
	Rows    int64
	Columns []ColumnStats

	observed []vector.Memo[struct{}] // by column: the dictionary entries that the bounds already cover
}

// ColumnStats describe a top-level column. Nested columns have none.
type ColumnStats struct {
	Name  string
	Type  arrow.DataType
	Nulls int64

	bounds vector.Bounds
}

// NewStats returns empty statistics. The named columns will have no bounds.
func NewStats(schema *arrow.Schema, unbounded []string) *Stats {
	s := &Stats{observed: make([]vector.Memo[struct{}], schema.NumFields())}
	for _, field := range schema.Fields() {
		bounds := vector.Bounds{Unknown: field.Type.ID() == arrow.BINARY || slices.Contains(unbounded, field.Name)}
		s.Columns = append(s.Columns, ColumnStats{Name: field.Name, Type: field.Type, bounds: bounds})
	}
	return s
}

// Bounds returns the least and greatest values, as int64 (times and dates too),
// float64 or string. They are nil if there are no values, or no true bounds.
func (c *ColumnStats) Bounds() (least, greatest any) { return c.bounds.Values() }

// Observe counts a batch that has the statistics' schema.
func (s *Stats) Observe(batch arrow.RecordBatch) {
	s.Rows += batch.NumRows()
	for at, column := range batch.Columns() {
		c := &s.Columns[at]
		c.Nulls += int64(column.NullN())
		if c.bounds.Unknown {
			continue
		}
		observe := c.observer(column, &s.observed[at])
		for i := 0; i < column.Len() && !c.bounds.Unknown; i++ {
			if column.IsValid(i) {
				observe(i)
			}
		}
	}
}

// observer returns a function that widens the bounds to cover a cell.
func (c *ColumnStats) observer(column arrow.Array, observed *vector.Memo[struct{}]) func(i int) {
	if vector.IsText(column) {
		observe := observed.Over(column, func(text string) struct{} {
			c.bounds.AddText(text)
			return struct{}{}
		})
		return func(i int) { observe(i) }
	}
	if doubles, ok := column.(*array.Float64); ok {
		return func(i int) { c.bounds.AddDouble(doubles.Value(i)) }
	}
	return func(i int) {
		n, ok := vector.Int(column, i)
		c.bounds.AddInt(n)
		c.bounds.Unknown = !ok
	}
}

// add counts the rows of other statistics of the same schema.
func (s *Stats) add(other *Stats) {
	s.Rows += other.Rows
	for i := range s.Columns {
		s.Columns[i].Nulls += other.Columns[i].Nulls
		s.Columns[i].bounds.Add(&other.Columns[i].bounds)
	}
}

const longestFooterBound = 128

// encode gives the statistics of a column chunk.
func (c *ColumnStats) encode() metadata.EncodedStatistics {
	var encoded metadata.EncodedStatistics
	encoded.SetNullCount(c.Nulls)
	bytesOf := func(word uint64) []byte {
		return binary.LittleEndian.AppendUint64(nil, word)[:c.Type.(arrow.FixedWidthDataType).Bytes()]
	}
	least, greatest := c.Bounds()
	switch least := least.(type) {
	case int64:
		encoded.SetMin(bytesOf(uint64(least))).SetMax(bytesOf(uint64(greatest.(int64))))
	case float64:
		// Parquet wants a zero bound to cover both zeros. Adding 0 turns -0 into +0.
		if least == 0 {
			least = math.Copysign(0, -1)
		}
		encoded.SetMin(bytesOf(math.Float64bits(least))).SetMax(bytesOf(math.Float64bits(greatest.(float64) + 0)))
	case string:
		if greatest := greatest.(string); max(len(least), len(greatest)) <= longestFooterBound {
			encoded.SetMin([]byte(least)).SetMax([]byte(greatest))
		}
	}
	return encoded
}
