package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

func (v *nextVersion) keyOf(path string) string { return strings.TrimPrefix(path, v.location+"/") }

// dataFile describes a file of the Delta table as a manifest does.
func (v *nextVersion) dataFile(ctx context.Context, key string, add *delta.Add) (iceberg.DataFile, error) {
	stats := delta.ParseStats(add.Stats)
	if stats.NumRecords == nil { // Delta does without a count, but Iceberg does not.
		footer, err := scanner.ReadFooter(ctx, v.mirror.folder, store.Object{Key: key, Size: add.Size})
		if err != nil {
			return nil, err
		}
		stats.NumRecords = new(footer.Rows())
	}
	partition, err := v.partitionOf(add)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	file, err := iceberg.NewDataFileBuilder(v.spec, iceberg.EntryContentData, v.location+"/"+key, iceberg.ParquetFile,
		partition, nil, nil, *stats.NumRecords, add.Size)
	if err != nil {
		return nil, err
	}
	m := newMetrics()
	for _, column := range v.schema.Fields() {
		m.add(column, stats, deltatable.IsOwn(add))
	}
	return file.ValueCounts(m.values).NullValueCounts(m.nulls).NaNValueCounts(m.nans).
		LowerBoundValues(m.lower).UpperBoundValues(m.upper).Build(), nil
}

// partitionOf returns the values by their partition field's id. Delta spells a null as an empty string, too.
func (v *nextVersion) partitionOf(add *delta.Add) (map[int]any, error) {
	values := map[int]any{}
	for _, field := range v.spec.Fields() {
		text := add.PartitionValues[field.Name]
		switch {
		case text == nil || *text == "":
			values[field.FieldID] = nil
		case v.isDate(field):
			day, err := vector.ParseDay(*text)
			if err != nil {
				return nil, fmt.Errorf("its %s is %q, which is no date", field.Name, *text)
			}
			values[field.FieldID] = iceberg.Date(day)
		default:
			values[field.FieldID] = *text
		}
	}
	return values, nil
}

func (v *nextVersion) isDate(field iceberg.PartitionField) bool {
	kind, _ := v.schema.FindTypeByID(field.SourceIDs[0])
	return kind == iceberg.PrimitiveTypes.Date
}

// metrics are a file's statistics, by field id.
type metrics struct {
	values, nulls, nans map[int]int64
	lower, upper        map[int][]byte
}

func newMetrics() metrics {
	return metrics{map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}}
}

// add takes from Delta's statistics what is sure to be true of a column. isOwn says that Lakehouse wrote them.
func (m metrics) add(column iceberg.NestedField, stats delta.Stats, isOwn bool) {
	if _, isFlat := column.Type.(iceberg.PrimitiveType); !isFlat {
		return
	}
	nulls, _ := stats.NullCount[column.Name].(json.Number)
	if count, err := nulls.Int64(); err == nil {
		m.values[column.ID], m.nulls[column.ID] = *stats.NumRecords, count
	}
	lower, upper := bounds(column, stats, isOwn)
	if lower == nil || upper == nil {
		return
	}
	// Literals of these types always encode.
	m.lower[column.ID], _ = lower.MarshalBinary()
	m.upper[column.ID], _ = upper.MarshalBinary()
	if column.Type == iceberg.PrimitiveTypes.Float64 {
		m.nans[column.ID] = 0 // We give no bounds to a column that has one.
	}
}

// bounds returns nil where there is none. Other engines may cut a greatest
// string short without rounding it up, and may leave NaN out of their bounds.
func bounds(column iceberg.NestedField, stats delta.Stats, isOwn bool) (lower, upper iceberg.Literal) {
	types := iceberg.PrimitiveTypes
	if column.Type == types.TimestampTz {
		from, to, ok := stats.TimeRange(column.Name)
		if !ok {
			return nil, nil
		}
		return iceberg.TimestampLiteral(from.UnixMicro()), iceberg.TimestampLiteral(to.UnixMicro())
	}
	if !isOwn && (column.Type == types.String || column.Type == types.Float64) {
		return nil, nil
	}
	return literal(column.Type, stats.MinValues[column.Name], -1), literal(column.Type, stats.MaxValues[column.Name], 1)
}

// literal converts a bound in Delta's JSON, or returns nil. Side is -1 for a lower bound, and 1 for an upper.
func literal(kind iceberg.Type, stated any, side float64) iceberg.Literal {
	types := iceberg.PrimitiveTypes
	text, isText := stated.(string)
	number, _ := stated.(json.Number)
	whole, wholeErr := number.Int64()
	double, doubleErr := number.Float64()
	switch {
	case kind == types.String && isText:
		return iceberg.StringLiteral(text)
	case kind == types.Int64 && wholeErr == nil:
		return iceberg.Int64Literal(whole)
	case kind == types.Int32 && wholeErr == nil:
		return iceberg.Int32Literal(whole)
	case kind == types.Float64 && doubleErr == nil && double == 0:
		return iceberg.Float64Literal(math.Copysign(0, side)) // Iceberg puts -0 before +0.
	case kind == types.Float64 && doubleErr == nil:
		return iceberg.Float64Literal(double)
	case kind == types.Date:
		if day, err := vector.ParseDay(text); err == nil {
			return iceberg.DateLiteral(day)
		}
	}
	return nil
}
