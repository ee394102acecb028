package deltatable

import (
	"context"
	"net/url"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

type partitionRows struct {
	values []string
	rows   []int32
}

// partition groups rows by their values in the partition columns. It takes them a run at a time,
// since most batches are of one date throughout.
func partition(batch arrow.RecordBatch, numbers []int32, names []string) []*partitionRows {
	var groups []*partitionRows
	byKey := map[string]*partitionRows{}
	for len(numbers) > 0 {
		first, run := int(numbers[0]), len(numbers)
		values := make([]string, len(names))
		for i, name := range names {
			column := vector.Named(batch, name)
			if column.DataType().ID() == arrow.DATE32 {
				days := arrow.GetValues[int32](column.Data(), 1)[first:]
				values[i] = vector.Day(days[0]).String()
				run = lengthOfRun(run, func(at int) bool { return days[at] == days[0] })
			} else {
				values[i] = strings.Clone(vector.Text(column, first))
				run = lengthOfRun(run, func(at int) bool { return vector.Text(column, first+at) == values[i] })
			}
		}
		key := strings.Join(values, "/")
		if byKey[key] == nil {
			byKey[key] = &partitionRows{values, numbers[:run:run]}
			groups = append(groups, byKey[key])
		} else {
			byKey[key].rows = append(byKey[key].rows, numbers[:run]...)
		}
		numbers = numbers[run:]
	}
	return groups
}

func lengthOfRun(limit int, same func(int) bool) int {
	run := 1
	for run < limit && same(run) {
		run++
	}
	return run
}

// newFileKey names a new data file in a partition.
func newFileKey(ctx context.Context, partitions []string, values map[string]*string) string {
	key := ""
	for _, name := range partitions {
		value := table.NullPartition
		if v := values[name]; v != nil && *v != "" {
			value = strings.ReplaceAll(url.QueryEscape(*v), "+", "%20")
		}
		key += name + "=" + value + "/"
	}
	return key + "part-" + chance.UUID(ctx).String() + ".zstd.parquet"
}
