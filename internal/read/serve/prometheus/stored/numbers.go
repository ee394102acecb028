package stored

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/prometheus/prometheus/model/histogram"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// cells is a column of 64-bit values. A null reads as zero, and so does all of a column that the batch lacks.
type cells[T int64 | float64] struct {
	values []T
	valid  []byte // nil if all are
	offset int
}

func cellsOf[T int64 | float64](batch arrow.RecordBatch, name string) cells[T] {
	return cellsIn[T](vector.Named(batch, name))
}

func cellsIn[T int64 | float64](column arrow.Array) (c cells[T]) {
	if column == nil || column.NullN() == column.Len() {
		return c
	}
	c.values, c.offset = arrow.GetValues[T](column.Data(), 1), column.Data().Offset()
	if column.NullN() > 0 {
		c.valid = column.NullBitmapBytes()
	}
	return c
}

func (c *cells[T]) at(i int32) T {
	if c.values == nil || c.valid != nil && !bitutil.BitIsSet(c.valid, c.offset+int(i)) {
		return 0
	}
	return c.values[i]
}

// lists is a column of lists of such values.
type lists[T int64 | float64] struct {
	cells[T]
	offsets []int32
}

func listsOf[T int64 | float64](batch arrow.RecordBatch, name string) (l lists[T]) {
	if column, exists := vector.Named(batch, name).(*array.List); exists && column.NullN() < column.Len() {
		l.cells, l.offsets = cellsIn[T](column.ListValues()), column.Offsets()[column.Data().Offset():]
	}
	return l
}

func (l *lists[T]) bounds(row int32) (start, end int32) {
	if l.offsets == nil {
		return 0, 0
	}
	return l.offsets[row], l.offsets[row+1]
}

const startColumn = "otel_start_time_unix_nano"

// numberNames are the ends of the names of the columns that hold each instrument's numbers.
var numberNames = map[pmetric.MetricType][]string{
	pmetric.MetricTypeGauge:     {"flags", "value"},
	pmetric.MetricTypeSum:       {"flags", "value"},
	pmetric.MetricTypeHistogram: {"flags", "sum", "count", "bucket_counts"},
	pmetric.MetricTypeSummary:   {"flags", "sum", "count", "values"},
	pmetric.MetricTypeExponentialHistogram: {
		"flags", "sum", "count", "scale", "zero_count",
		"positive_offset", "positive_bucket_counts", "negative_offset", "negative_bucket_counts",
	},
}

func numberColumn(instrument pmetric.MetricType, name string) string {
	return "otel_" + rows.InstrumentName(instrument) + "_" + name
}

// numbers reads those of the points of one instrument in a batch. The columns that it does not have are empty.
type numbers struct {
	value, sum             cells[float64]
	flags, count           cells[int64]
	scale, zeroCount       cells[int64]
	buckets                lists[int64]
	quantiles              lists[float64]
	positive, negative     lists[int64]
	positiveAt, negativeAt cells[int64]

	all []float64
}

func numbersOf(batch arrow.RecordBatch, instrument pmetric.MetricType) *numbers {
	prefix := numberColumn(instrument, "")
	longs := func(name string) cells[int64] { return cellsOf[int64](batch, prefix+name) }
	counts := func(name string) lists[int64] { return listsOf[int64](batch, prefix+name) }
	return &numbers{
		value: cellsOf[float64](batch, prefix+"value"), sum: cellsOf[float64](batch, prefix+"sum"),
		flags: longs("flags"), count: longs("count"), scale: longs("scale"), zeroCount: longs("zero_count"),
		buckets: counts("bucket_counts"), quantiles: listsOf[float64](batch, prefix+"values"),
		positive: counts("positive_bucket_counts"), negative: counts("negative_bucket_counts"),
		positiveAt: longs("positive_offset"), negativeAt: longs("negative_offset"),
	}
}

func (n *numbers) hasNoValue(row int32) bool {
	return pmetric.DataPointFlags(n.flags.at(row)).NoRecordedValue()
}

// of returns a row's numbers, one for each of its shape's series. They last until the next call.
func (n *numbers) of(s *shape, row int32) []float64 {
	all, count := n.all[:0], float64(uint64(n.count.at(row)))
	switch s.instrument {
	case pmetric.MetricTypeHistogram:
		if s.hasSum {
			all = append(all, n.sum.at(row))
		}
		all = append(all, count)
		var below uint64
		for i, end := n.buckets.bounds(row); i < end && len(all) < len(s.labels)-1; i++ {
			below += uint64(n.buckets.at(i))
			all = append(all, float64(below))
		}
		for len(all) < len(s.labels) { // The last bucket has all values. The others are missing only if not wanted.
			all = append(all, count)
		}
	case pmetric.MetricTypeSummary:
		all = append(all, n.sum.at(row), count)
		for i, end := n.quantiles.bounds(row); i < end; i++ {
			all = append(all, n.quantiles.at(i))
		}
	default:
		all = append(all, n.value.at(row))
	}
	if n.hasNoValue(row) {
		for i := range all {
			all[i] = samples.Stale
		}
	}
	n.all = all
	return all
}

// zeroThreshold is the one that Prometheus gives to every exponential histogram.
const zeroThreshold = 1e-128

var errCoarseScale = fmt.Errorf("an exponential histogram's scale is below %d", histogram.ExponentialSchemaMin)

// histogram returns an exponential one as Prometheus's translator would, which takes far longer for it.
func (n *numbers) histogram(row int32) (*histogram.FloatHistogram, error) {
	scale := int32(n.scale.at(row))
	if scale < histogram.ExponentialSchemaMin {
		return nil, errCoarseScale
	}
	h := &histogram.FloatHistogram{
		Schema: min(scale, histogram.ExponentialSchemaMax), ZeroThreshold: zeroThreshold,
		ZeroCount: float64(uint64(n.zeroCount.at(row))), Count: float64(uint64(n.count.at(row))), Sum: n.sum.at(row),
	}
	if n.hasNoValue(row) {
		h.Sum = samples.Stale
	}
	h.PositiveSpans, h.PositiveBuckets = bucketsOf(&n.positive, row, int32(n.positiveAt.at(row)), scale-h.Schema)
	h.NegativeSpans, h.NegativeBuckets = bucketsOf(&n.negative, row, int32(n.negativeAt.at(row)), scale-h.Schema)
	return h, nil
}

// bucketsOf halves the number of buckets so many times. OTLP's bucket i is Prometheus's i+1.
func bucketsOf(counts *lists[int64], row, offset, halvings int32) ([]histogram.Span, []float64) {
	start, end := counts.bounds(row)
	if start == end {
		return nil, nil
	}
	indexOf := func(i int32) int64 { return (int64(offset) + int64(i-start)) >> halvings }
	buckets := make([]float64, indexOf(end-1)-indexOf(start)+1)
	for i := start; i < end; i++ {
		buckets[indexOf(i)-indexOf(start)] += float64(uint64(counts.at(i)))
	}
	return []histogram.Span{{Offset: int32(indexOf(start)) + 1, Length: uint32(len(buckets))}}, buckets
}
