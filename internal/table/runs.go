package table

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// A run is the points of one series that follow each other in a row group. A file's index of series is a Parquet file
// inside it, with a row for each run: the run's first row, and these columns. See docs/series-format.md.
const (
	RunGroup    = "lakehouse_run_group"     // the row group's place in the file
	RunFirstRow = "lakehouse_run_first_row" // in the file
	RunRows     = "lakehouse_run_rows"
	RunLastTime = "lakehouse_run_last_time"
)

// RunColumns returns the columns of an index of series, from those of its file.
func RunColumns(ofFile *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(append(ofFile.Fields(),
		arrow.Field{Name: RunGroup, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunFirstRow, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunRows, Type: vector.Long, Nullable: true},
		arrow.Field{Name: RunLastTime, Type: vector.Timestamp, Nullable: true},
	), nil)
}
