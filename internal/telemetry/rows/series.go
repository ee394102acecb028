package rows

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// SeriesColumn has the id of each point's series.
const SeriesColumn = "otel_series_id"

var seriesColumn = column(SeriesColumn, long, perRecord,
	"The same for all points of [a series](formats.md#series). It is left out with `format: hive`.",
	func(r *Row, c cell) {
		// The merger has looked for repeated keys already.
		c.SetLong(r.series.ofPoint(&r.Record, r.merged.record.last))
	}).as(role.Series)

// SeriesField returns the column as a table has it.
func SeriesField() arrow.Field {
	return role.Assign(arrow.Field{Name: SeriesColumn, Type: seriesColumn.Type, Nullable: true}, role.Series)
}

// SeriesID returns a hash of all that a point has but its times, numbers, flags and exemplars.
// The order of attributes does not count, since processors change it from one request to the next.
func SeriesID(point *request.Record) int64 {
	var h seriesHasher
	for level := request.ResourceLevel; level < request.RecordLevel; level++ {
		h.enter(point, level)
	}
	return h.ofPoint(point, lastPlaces(point.Attributes))
}

// seriesHasher keeps the hash of each outer level, together with those around it.
type seriesHasher struct {
	upTo   [request.RecordLevel]uint64
	buffer []byte
}

func (h *seriesHasher) enter(at *request.Record, level request.Level) {
	switch level {
	case request.ResourceLevel:
		h.upTo[level] = hashTexts(h.attributes(at.Resource.Attributes()), at.ResourceSchemaURL)
	case request.ScopeLevel:
		outer := h.words(h.upTo[level-1], h.attributes(at.Scope.Attributes()))
		h.upTo[level] = hashTexts(outer, at.Scope.Name(), at.Scope.Version(), at.ScopeSchemaURL)
	case request.MetricLevel:
		temporality, _ := at.Temporality()
		var isMonotonic uint64
		if at.Instrument == pmetric.MetricTypeSum && at.Metric.Sum().IsMonotonic() {
			isMonotonic = 1
		}
		outer := h.words(h.upTo[level-1], uint64(at.Instrument), uint64(temporality), isMonotonic)
		h.upTo[level] = hashTexts(outer, at.Metric.Name(), at.Metric.Unit(), at.Metric.Description())
	}
}

// The first bits of an id are those of its resource, and the next those of its metric. So sorting by id puts
// points together that share their times. 50 bits are left to tell the series of one metric and resource apart.
const resourceBits, metricBits = role.ResourceBits, 4

// ofPoint takes the lastPlaces of the point's attributes.
func (h *seriesHasher) ofPoint(at *request.Record, last map[string]int) int64 {
	resource, metric := h.upTo[request.ResourceLevel], h.upTo[request.MetricLevel]
	own := h.attributesIn(at.Attributes, last)
	b := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(h.buffer[:0], metric), own)
	switch at.Instrument {
	case pmetric.MetricTypeHistogram:
		for _, bound := range at.Histogram.ExplicitBounds().All() {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(bound))
		}
		b = binary.LittleEndian.AppendUint32(b, uint32(at.Histogram.BucketCounts().Len()))
		if at.Histogram.HasSum() {
			b = append(b, 's')
		}
	case pmetric.MetricTypeSummary:
		for _, value := range at.Summary.QuantileValues().All() {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(value.Quantile()+0)) // OTLP has no -0 here.
		}
	}
	h.buffer = b
	const outerBits = resourceBits + metricBits
	outer := resource>>(64-resourceBits)<<metricBits | metric>>(64-metricBits)
	return int64(outer<<(64-outerBits) | xxh3.Hash(b)>>outerBits)
}

// attributes adds up a hash of each. Of a repeated key only the last counts, as in the columns.
func (h *seriesHasher) attributes(all pcommon.Map) uint64 {
	return h.attributesIn(all, lastPlaces(all))
}

func (h *seriesHasher) attributesIn(all pcommon.Map, last map[string]int) (sum uint64) {
	place := 0
	for key, value := range all.All() {
		if place++; last != nil && last[validText(key)] != place {
			continue
		}
		kind := value.Type()
		seed := xxh3.HashString(key) + uint64(kind)
		switch kind {
		case pcommon.ValueTypeStr:
			sum += xxh3.HashStringSeed(value.Str(), seed)
		case pcommon.ValueTypeInt: // Its text would be allocated.
			sum += h.words(seed, uint64(value.Int()))
		default:
			sum += hashTexts(seed, value.AsString())
		}
	}
	return sum
}

func (h *seriesHasher) words(words ...uint64) uint64 {
	h.buffer = h.buffer[:0]
	for _, word := range words {
		h.buffer = binary.LittleEndian.AppendUint64(h.buffer, word)
	}
	return xxh3.Hash(h.buffer)
}

func hashTexts(seed uint64, texts ...string) uint64 {
	for _, text := range texts {
		seed = xxh3.HashStringSeed(text, seed)
	}
	return seed
}
