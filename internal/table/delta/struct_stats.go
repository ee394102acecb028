package delta

import (
	"encoding/json"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// A checkpoint may give its files' statistics as a struct, in place of JSON. We turn them into JSON as we read them.
const structStats = "stats_parsed"

// withStructStats returns the columns to read from a checkpoint. If it has such a struct, it follows add's own members.
func withStructStats(wanted, inFile *arrow.Schema) *arrow.Schema {
	adds, found := inFile.FieldsByName("add")
	if !found || adds[0].Type.ID() != arrow.STRUCT {
		return wanted
	}
	stats, found := adds[0].Type.(*arrow.StructType).FieldByName(structStats)
	if !found {
		return wanted
	}
	fields := wanted.Fields()
	add := &fields[wanted.FieldIndices("add")[0]]
	add.Type = arrow.StructOf(append(add.Type.(*arrow.StructType).Fields(), stats)...)
	return arrow.NewSchema(fields, nil)
}

// statsFromStruct returns the statistics of a row's add action, or "" if the struct is missing.
func statsFromStruct(batch arrow.RecordBatch, row int) string {
	add := vector.Named(batch, "add").(*array.Struct)
	at, found := add.DataType().(*arrow.StructType).FieldIdx(structStats)
	if !found || add.Field(at).IsNull(row) {
		return ""
	}
	text, _ := json.Marshal(statedValue(add.Field(at), row)) // statedValue gives only what encodes.
	return string(text)
}

// statedValue returns a cell as statistics spell it. It is nil for a bound of which we know no exact spelling.
func statedValue(column arrow.Array, row int) any {
	if members, isStruct := column.(*array.Struct); isStruct && column.IsValid(row) {
		values := map[string]any{}
		for i, member := range members.DataType().(*arrow.StructType).Fields() {
			if value := statedValue(members.Field(i), row); value != nil {
				values[member.Name] = value
			}
		}
		return values
	}
	switch value := vector.Value(column, row).(type) {
	case int64, bool:
		return value
	case string:
		if vector.IsText(column) { // A decimal comes as a string too.
			return value
		}
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value
		}
	case vector.Day:
		return value.String()
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	}
	return nil
}
