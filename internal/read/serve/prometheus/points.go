package prometheus

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	timeColumn      = "otel_timestamp"
	sentTimeColumn  = "otel_time_unix_nano"
	startColumn     = "otel_start_time_unix_nano"
	boundsColumn    = "otel_histogram_explicit_bounds"
	quantilesColumn = "otel_summary_quantiles"
)

// points reads the numbers of a batch's rows. The columns of instruments that the scan has left out are nil.
type points struct {
	times, sentTimes, starts arrow.Array
	of                       [pmetric.MetricTypeSummary + 1]numberColumns

	bounds, buckets, quantileValues, exemplars *array.List

	numbers []float64
}

// numberColumns are those of one instrument. It does not have them all.
type numberColumns struct{ value, sum, count, flags arrow.Array }

func pointsOf(batch arrow.RecordBatch) *points {
	list := func(name string) *array.List {
		column, _ := vector.Named(batch, name).(*array.List)
		return column
	}
	p := &points{
		times: vector.Named(batch, timeColumn), sentTimes: vector.Named(batch, sentTimeColumn),
		starts: vector.Named(batch, startColumn), exemplars: list(exemplarsColumn),
		bounds: list(boundsColumn), buckets: list("otel_histogram_bucket_counts"),
		quantileValues: list("otel_summary_values"),
	}
	for instrument := range p.of {
		column := func(name string) arrow.Array {
			return vector.Named(batch, "otel_"+rows.InstrumentName(pmetric.MetricType(instrument))+"_"+name)
		}
		p.of[instrument] = numberColumns{column("value"), column("sum"), column("count"), column("flags")}
	}
	return p
}

// time is in Unix milliseconds.
func (p *points) time(row int) int64 {
	micros, _ := vector.Int(p.times, row)
	return micros / 1000
}

// isTimedAsSent is false for a point whose own time was missing or wrong.
func (p *points) isTimedAsSent(row int) bool {
	nanos, _ := vector.Int(p.sentTimes, row)
	return nanos/1e6 == p.time(row)
}

// start is in Unix milliseconds, or zero.
func (p *points) start(row int) int64 {
	nanos, _ := vector.Int(p.starts, row)
	return nanos / 1e6
}

// appendLayout adds to a shape's key what else decides how many series a histogram has.
func (p *points) appendLayout(key []byte, row int) []byte {
	if p.buckets == nil {
		return key
	}
	if p.of[pmetric.MetricTypeHistogram].sum.IsValid(row) {
		key = append(key, 's')
	}
	return binary.LittleEndian.AppendUint32(key, uint32(length(p.buckets, row)))
}

// values returns a row's numbers in the order in which the translator makes their series. They last until the
// next call. The order is a histogram's sum, count and buckets, and a summary's sum, count and quantiles.
func (p *points) values(instrument pmetric.MetricType, row int) []float64 {
	columns := &p.of[instrument]
	p.numbers = p.numbers[:0]
	switch instrument {
	case pmetric.MetricTypeHistogram:
		if columns.sum.IsValid(row) {
			p.numbers = append(p.numbers, double(columns.sum, row))
		}
		count := float64(unsigned(columns.count, row))
		p.numbers = append(p.numbers, count)
		var below uint64
		first, _ := p.buckets.ValueOffsets(row)
		for i := range min(length(p.bounds, row), length(p.buckets, row)) {
			below += unsigned(p.buckets.ListValues(), int(first)+i)
			p.numbers = append(p.numbers, float64(below))
		}
		p.numbers = append(p.numbers, count)
	case pmetric.MetricTypeSummary:
		p.numbers = append(p.numbers, double(columns.sum, row), float64(unsigned(columns.count, row)))
		for i, end := p.quantileValues.ValueOffsets(row); i < end; i++ {
			p.numbers = append(p.numbers, double(p.quantileValues.ListValues(), int(i)))
		}
	default:
		p.numbers = append(p.numbers, double(columns.value, row))
	}
	if pmetric.DataPointFlags(unsigned(columns.flags, row)).NoRecordedValue() {
		for i := range p.numbers {
			p.numbers[i] = stale
		}
	}
	return p.numbers
}

func length(list *array.List, row int) int {
	start, end := list.ValueOffsets(row)
	return int(end - start)
}

// double gives zero for a null.
func double(column arrow.Array, i int) float64 {
	if column.IsNull(i) {
		return 0
	}
	return column.(*array.Float64).Value(i)
}

func unsigned(column arrow.Array, i int) uint64 {
	n, _ := vector.Int(column, i)
	return uint64(n)
}
