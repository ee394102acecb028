package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/prometheus/prometheus/model/histogram"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

const exemplarsColumn = "otel_exemplars"

// reader puts the rows of a scan into a selection's series.
//
// Most rows have a shape that is already known, and their numbers go straight from the columns to the series.
// Only exponential histograms and exemplars are rebuilt as OTLP and translated, which takes far longer.
type reader struct {
	*selection
	ctx context.Context
	// isOfPast says that the rows only add to the totals with which the series of deltas begin.
	isOfPast bool

	keys   *vector.Keys
	shapes map[string]*shape
	// single rebuilds the first row of a shape, and pending the rows that wait for the translator.
	single, pending *restore.Rebuilder
	taken           int // bytes of memory that are not yet counted
}

func newReader(ctx context.Context, s *selection) *reader {
	return &reader{
		selection: s, ctx: ctx, keys: newShapeKeys(), shapes: map[string]*shape{},
		single: restore.NewRebuilder(), pending: restore.NewRebuilder(),
	}
}

// rowsAtOnce is how many are read between two looks at the limits.
const rowsAtOnce = 1024

func (r *reader) read(batch arrow.RecordBatch, live []int32) error {
	r.single.Use(batch)
	r.pending.Use(batch)
	points := pointsOf(batch)
	shapeOf := r.shapesOf(batch, points)
	for rows := range slices.Chunk(live, rowsAtOnce) {
		for _, number := range rows {
			row := int(number)
			s, err := shapeOf(row)
			if err == nil {
				err = r.add(s, points, row)
			}
			if err != nil {
				return fmt.Errorf("a point of table %s cannot be rebuilt: %w", r.query.Table.Name, err)
			}
		}
		r.translatePending()
		taken := r.taken + r.keys.Growth()
		r.taken = 0
		if err := cmp.Or(r.ctx.Err(), r.query.Hold(taken)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) add(s *shape, p *points, row int) error {
	switch r.keep {
	case onlyLabels: // Learning the shape has made its series.
		return nil
	case exemplars:
		if s.isSelected && length(p.exemplars, row) > 0 {
			return r.pending.Add(row)
		}
		return nil
	}
	if s.target != nil && !r.isOfPast {
		r.taken += s.target.addPresence(p.time(row))
		if s.isDelta {
			r.taken += s.target.addIdlePresence(p.time(row))
		}
	}
	if !s.isSelected || r.isOfPast && !s.isDelta {
		return nil
	}
	if s.instrument == pmetric.MetricTypeExponentialHistogram {
		return r.addExponential(p, row)
	}
	at := point{time: p.time(row)}
	if s.instrument != pmetric.MetricTypeGauge {
		at.start = p.start(row)
	}
	for i, number := range p.values(s.instrument, row) {
		if at.number = number; i < len(s.series) && s.series[i] != nil {
			r.addTo(s.series[i], at, s.isDelta)
		}
	}
	return nil
}

func (r *reader) addTo(s *series, p point, isDelta bool) {
	switch {
	case r.isOfPast:
		s.addEarlier(p)
	case isDelta:
		r.taken += s.addDelta(p, r.shown)
	default:
		r.taken += s.add(p)
	}
}

// addExponential leaves a row to the translator, which goes by the time that was sent.
func (r *reader) addExponential(p *points, row int) error {
	if p.isTimedAsSent(row) {
		return r.pending.Add(row)
	}
	if err := r.single.Add(row); err != nil {
		return err
	}
	r.warn(r.translate(r.ctx, r.single.Take()[0], func(s sample) {
		s.time = p.time(row)
		r.addTranslated(s)
	}))
	return nil
}

func (r *reader) translatePending() {
	if r.pending.Records == 0 {
		return
	}
	for _, rebuilt := range r.pending.Take() {
		r.warn(r.translate(r.ctx, rebuilt, r.addTranslated))
	}
}

func (r *reader) addTranslated(s sample) {
	if s.isTargetInfo() {
		return
	}
	to, size := r.seriesOf(s.labels)
	switch {
	case to == nil:
	case r.keep == exemplars:
		size += to.addExemplars(s.Exemplars)
	default:
		h, isDelta := s.histogram.ToFloat(nil), s.histogram.CounterResetHint == histogram.GaugeType
		h.CounterResetHint = histogram.UnknownCounterReset
		r.addTo(to, point{start: max(s.start, 0), time: s.time, histogram: h}, isDelta)
	}
	r.taken += size
}
