package prometheus

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// shape is what rows have in common if they differ only in their times and numbers.
type shape struct {
	instrument pmetric.MetricType
	isDelta    bool
	// series has one for each of a row's numbers, in the order of points.values. It is nil if not selected.
	series     []*series
	isSelected bool // at least one of the series is selected
	// target is the resource's target_info, if it has one and that is selected.
	target *series
}

const monotonicColumn = "otel_sum_is_monotonic"

// shapeColumns decide a row's labels, together with its attributes and its buckets.
var shapeColumns = []string{nameColumn, instrumentColumn, "otel_unit", "otel_scope_name", "otel_scope_version"}

func newShapeKeys() *vector.Keys {
	others := []string{monotonicColumn, boundsColumn, quantilesColumn}
	return vector.NewKeys(slices.Concat(shapeColumns, restore.LevelColumns, temporalityColumns, others)...)
}

// shapesOf returns a function that is valid until the next call.
func (r *reader) shapesOf(batch arrow.RecordBatch, p *points) func(row int) (*shape, error) {
	keyOf := r.keys.Over(batch)
	var key, previous []byte
	var s *shape
	return func(row int) (_ *shape, err error) {
		previous, key = key, p.appendLayout(keyOf(previous[:0], row), row)
		if bytes.Equal(key, previous) { // A sorted file has the rows of a series together.
			return s, nil
		}
		if s = r.shapes[string(key)]; s == nil {
			const perShape = 128
			s, err = r.learnShape(batch, row)
			r.shapes[string(key)] = s
			r.taken += perShape + len(key) + 8*len(s.series)
		}
		return s, err
	}
}

// learnShape rebuilds a row, and notes which series the translator makes of it.
func (r *reader) learnShape(batch arrow.RecordBatch, row int) (*shape, error) {
	text := func(column string) string { return vector.Text(vector.Named(batch, column), row) }
	instrument := text(instrumentColumn)
	s := &shape{
		instrument: rows.InstrumentNamed(instrument),
		isDelta:    text("otel_"+instrument+"_aggregation_temporality") == delta,
	}
	if err := r.single.Add(row); err != nil {
		return s, err
	}
	rebuilt := r.single.Take()[0]
	standardise(rebuilt)
	err := r.translate(r.ctx, rebuilt, func(made sample) {
		selected, size := r.seriesOf(made.labels)
		r.taken += size
		if made.isTargetInfo() {
			s.target = selected
			return
		}
		if selected != nil {
			selected.mayFall = vector.Value(vector.Named(batch, monotonicColumn), row) == false
		}
		// A bound may be given twice, or be +Inf like the last one. Of such buckets, the last counts all.
		if twin := slices.Index(s.series, selected); twin >= 0 {
			s.series[twin] = nil
		}
		s.series, s.isSelected = append(s.series, selected), s.isSelected || selected != nil
	})
	r.warn(err)
	return s, nil
}

// standardise removes from a request of one point whatever the translator might refuse in that point alone.
// The other rows of its shape must not be lost with it.
func standardise(r *request.Request) {
	var at request.Record
	at.Walk(r, func() bool { return false })
	if exemplars, hasThem := at.Exemplars(); hasThem {
		exemplars.RemoveIf(func(pmetric.Exemplar) bool { return true })
	}
	if at.Instrument == pmetric.MetricTypeExponentialHistogram {
		at.Exponential.SetScale(0)
	}
}
