package table

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// A run is the points of one series that follow each other in a row group. A file's index of series is a Parquet file
// inside it, with a row for each run: the run's first row, and these columns. See docs/reference/formats.md.
const (
	RunGroup    = "lakehouse_run_group"     // the row group's place in the file
	RunFirstRow = "lakehouse_run_first_row" // in the file
	RunRows     = "lakehouse_run_rows"
	RunLastTime = "lakehouse_run_last_time"
	RunTimesSum = "lakehouse_run_times_sum" // of each row's TimeHash
)

// TimeHash stands for the millisecond of a time in microseconds. Runs with one sum of these have the same times.
func TimeHash(micros int64) uint32 {
	hash := uint64(micros/1000) * 0x9e3779b97f4a7c15
	return uint32((hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> 32)
}

// RunColumns returns the columns of an index of series, from those of its file.
func RunColumns(ofFile *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(append(ofFile.Fields(),
		arrow.Field{Name: RunGroup, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunFirstRow, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunRows, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunLastTime, Type: vector.Timestamp, Nullable: true},
		arrow.Field{Name: RunTimesSum, Type: vector.Long, Nullable: true},
	), nil)
}
