package datafile

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

// Stated returns what the footer says of a column in a row group. Nulls is -1 if it gives no count.
// There are bounds only if the file has the column in the wanted type.
func (r *Reader) Stated(group RowGroup, want arrow.Field) ColumnStats {
	stats := ColumnStats{Name: want.Name, Type: want.Type, Nulls: -1}
	field := r.topLevel(want.Name)
	if field == nil {
		stats.Nulls = group.Rows
		return stats
	}
	if !field.IsLeaf() {
		return stats
	}
	chunk := r.file.MetaData().RowGroups[group.index].Columns[field.ColIndex].MetaData
	stated := chunk.Statistics
	if stated == nil {
		return stats
	}
	if stated.IsSetNullCount() {
		stats.Nulls = stated.GetNullCount()
	}
	sameType := arrow.TypeEqual(field.Field.Type, want.Type) && parquet.Type(chunk.Type) != parquet.Types.Int96
	if sameType && stated.IsSetMinValue() && stated.IsSetMaxValue() {
		stats.addEncoded(stated.MinValue)
		stats.addEncoded(stated.MaxValue)
	}
	return stats
}

// Has reports whether the file has a column, in any letter case.
func (r *Reader) Has(column string) bool { return r.topLevel(column) != nil }

// addEncoded widens the bounds to cover one of those in a footer.
func (c *ColumnStats) addEncoded(bound []byte) {
	switch id := c.Type.ID(); {
	case id == arrow.STRING:
		c.bounds.AddText(string(bound))
	case id == arrow.FLOAT64 && len(bound) == 8:
		c.bounds.AddDouble(math.Float64frombits(binary.LittleEndian.Uint64(bound)))
	case (id == arrow.INT32 || id == arrow.DATE32) && len(bound) == 4:
		c.bounds.AddInt(int64(int32(binary.LittleEndian.Uint32(bound))))
	case (id == arrow.INT64 || id == arrow.TIMESTAMP) && len(bound) == 8:
		c.bounds.AddInt(int64(binary.LittleEndian.Uint64(bound)))
	default:
		c.bounds.Unknown = true
	}
}
