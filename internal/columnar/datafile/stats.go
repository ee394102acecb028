package datafile

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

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

	least, greatest any // both int64, float64 or string
	unbounded       bool
}

// NewStats returns empty statistics. The named columns will have no bounds.
func NewStats(schema *arrow.Schema, unbounded []string) *Stats {
	s := &Stats{observed: make([]vector.Memo[struct{}], schema.NumFields())}
	for _, field := range schema.Fields() {
		noBounds := field.Type.ID() == arrow.BINARY || slices.Contains(unbounded, field.Name)
		s.Columns = append(s.Columns, ColumnStats{Name: field.Name, Type: field.Type, unbounded: noBounds})
	}
	return s
}

// Bounds returns the least and greatest values, as int64 (times and dates too),
// float64 or string. They are nil if there are no values, or no true bounds.
func (c *ColumnStats) Bounds() (least, greatest any) {
	if c.unbounded {
		return nil, nil
	}
	return c.least, c.greatest
}

// Observe counts a batch that has the statistics' schema.
func (s *Stats) Observe(batch arrow.RecordBatch) {
	s.Rows += batch.NumRows()
	for at, column := range batch.Columns() {
		c := &s.Columns[at]
		c.Nulls += int64(column.NullN())
		if c.unbounded {
			continue
		}
		observe := c.observer(column, &s.observed[at])
		for i := 0; i < column.Len() && !c.unbounded; i++ {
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
			c.addText(text)
			return struct{}{}
		})
		return func(i int) { observe(i) }
	}
	if doubles, ok := column.(*array.Float64); ok {
		return func(i int) { c.addDouble(doubles.Value(i)) }
	}
	return func(i int) {
		n, ok := vector.Int(column, i)
		c.addInt(n)
		c.unbounded = !ok
	}
}

func widen[T int64 | float64 | string](c *ColumnStats, v T, keep func(T) T) {
	if c.least == nil || v < c.least.(T) {
		c.least = keep(v)
	}
	if c.greatest == nil || v > c.greatest.(T) {
		c.greatest = keep(v)
	}
}

func same[T any](v T) T { return v }

func (c *ColumnStats) addInt(v int64)   { widen(c, v, same) }
func (c *ColumnStats) addText(v string) { widen(c, v, strings.Clone) }

func (c *ColumnStats) addDouble(v float64) {
	// Engines disagree on where NaN sorts, and JSON has no infinity.
	c.unbounded = c.unbounded || math.IsNaN(v) || math.IsInf(v, 0)
	widen(c, v, same)
}

// add counts the rows of other statistics of the same schema.
func (s *Stats) add(other *Stats) {
	s.Rows += other.Rows
	for i := range s.Columns {
		s.Columns[i].merge(&other.Columns[i])
	}
}

func (c *ColumnStats) merge(other *ColumnStats) {
	c.Nulls += other.Nulls
	c.unbounded = c.unbounded || other.unbounded
	for _, bound := range []any{other.least, other.greatest} {
		switch v := bound.(type) {
		case int64:
			c.addInt(v)
		case float64:
			c.addDouble(v)
		case string:
			c.addText(v)
		}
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
