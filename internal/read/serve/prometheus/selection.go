package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// keep is what a selection collects of each series.
type keep int

const (
	onlyLabels keep = iota
	samples
	exemplars
)

// selection reads the series that fit any of some selectors.
type selection struct {
	translator
	query *api.Query
	anyOf [][]*labels.Matcher
	keep  keep
	// start and end are Unix milliseconds, and are both included.
	start, end int64
	// recent limits it to the table's last days.
	recent bool
	view   deltaView

	shown    extent
	series   map[string]*series // by labels
	warnings []string
}

// run returns the series in the order of their labels.
func (s *selection) run(ctx context.Context) (found []*series, _ error) {
	s.series, s.shown = map[string]*series{}, extent{s.start, s.end, cmp.Or(s.query.Filled, time.Now()).UnixMilli()}
	if err := s.read(ctx); err != nil {
		return nil, err
	}
	found = slices.SortedFunc(maps.Values(s.series), func(a, b *series) int {
		return labels.Compare(a.labels, b.labels)
	})
	keepTargetsApart(found)
	for _, one := range found {
		one.showSenders(s.view)
		if err := s.query.Hold(one.showDeltas(s.view, s.shown)); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(found, func(one *series) bool {
		return s.keep != onlyLabels && !one.finish(s.start, s.end)
	}), nil
}

// period runs from some milliseconds before the start to some after the end, if the selection keeps samples.
func (s *selection) period(before, after int64) table.Period {
	const latest = 9e12 // OTLP's times end soon after.
	start, end := min(max(s.start, 0), latest), min(max(s.end, 0), latest)
	switch s.keep {
	case samples:
		start, end = start-before, end+after
	case exemplars: // An exemplar comes with the next point.
		end += lookbackDelta.Milliseconds()
	}
	return table.Period{Since: time.UnixMilli(start), Until: time.UnixMilli(end + 1)}
}

func (s *selection) read(ctx context.Context) error {
	period := s.period(deltaLead, deltaTrail)
	families, err := s.families(ctx, period)
	if err != nil || len(families) == 0 {
		return err
	}
	if !slices.ContainsFunc(families, func(f family) bool { return f.isDelta }) {
		period = s.period(s.view.sendersLead(), 0)
	}
	if err := s.scan(ctx, newReader(ctx, s), families, period); err != nil {
		return err
	}
	if err := s.readAroundTurns(ctx, period); err != nil {
		return err
	}
	if s.view != asTotals || !slices.ContainsFunc(slices.Collect(maps.Values(s.series)), (*series).hasDeltas) {
		return nil
	}
	return s.readPast(ctx, table.Period{Until: period.Since})
}

// readAroundTurns adds the running totals on both sides of the period that was read, if some series may have
// several senders. Few have, and the others would only take more memory.
func (s *selection) readAroundTurns(ctx context.Context, read table.Period) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.series)), (*series).sortTotals) {
		return nil
	}
	wide := s.period(turnsLead, turnsTrail)
	for _, side := range []table.Period{{Since: wide.Since, Until: read.Since},
		{Since: read.Until, Until: wide.Until}} {
		families, err := s.families(ctx, side)
		families = slices.DeleteFunc(families, func(f family) bool { return f.isDelta })
		if err == nil && len(families) > 0 && side.Since.Before(side.Until) {
			err = s.scan(ctx, newReader(ctx, s), families, side)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPast adds up the earlier deltas of the series that were found.
func (s *selection) readPast(ctx context.Context, past table.Period) error {
	families, err := s.families(ctx, past)
	families = slices.DeleteFunc(families, func(f family) bool {
		return !f.isDelta || !slices.ContainsFunc(f.seriesNames, s.fitsName)
	})
	if err != nil || len(families) == 0 {
		return err
	}
	r := newReader(ctx, s)
	r.isOfPast = true
	return s.scan(ctx, r, families, past)
}

func (s *selection) files(period table.Period) ([]table.File, error) {
	if s.recent {
		return s.query.Recent()
	}
	return s.query.Files(period)
}

// families returns those whose rows must be read.
func (s *selection) families(ctx context.Context, period table.Period) ([]family, error) {
	files, err := s.files(period)
	if err != nil {
		return nil, err
	}
	families, err := familiesIn(ctx, s.query, files)
	if s.keep != exemplars && s.fitsName(targetInfo) {
		return families, err
	}
	isUnwanted := func(f family) bool { return !slices.ContainsFunc(f.seriesNames, s.fitsName) }
	return slices.DeleteFunc(families, isUnwanted), err
}

func (s *selection) scan(ctx context.Context, r *reader, families []family, period table.Period) (err error) {
	columns := slices.Concat(shapeColumns, restore.LevelColumns, []string{exemplarsColumn, startColumn})
	var names []string
	for _, f := range families {
		names = append(names, f.otlpName)
		columns = append(columns, s.columnsOf(f.instrument)...)
	}
	scan := scanner.Scan{
		Columns: table.Only(s.query.Table.Schema, append(columns, timeColumn)...), Period: period,
		Where: expr.And(expr.In(nameColumn, names...), expr.NotNull(instrumentColumn)),
	}
	if scan.Files, err = s.files(scan.Period); err != nil {
		return err
	}
	return s.query.Table.EachBatch(ctx, scan, r.read)
}

// columnsOf names the columns that hold the points of an instrument.
func (s *selection) columnsOf(instrument string) (names []string) {
	if rows.InstrumentNamed(instrument) == pmetric.MetricTypeExponentialHistogram {
		names = append(names, sentTimeColumn) // These points are rebuilt whole.
	}
	for _, field := range s.query.Table.Schema.Fields() {
		if strings.HasPrefix(field.Name, "otel_"+instrument+"_") {
			names = append(names, field.Name)
		}
	}
	return names
}

// fitsName reports whether some series of a name might be selected.
func (s *selection) fitsName(name string) bool {
	return slices.ContainsFunc(s.anyOf, func(selector []*labels.Matcher) bool {
		return !slices.ContainsFunc(selector, func(m *labels.Matcher) bool {
			return m.Name == model.MetricNameLabel && !m.Matches(name)
		})
	})
}

// fits reports whether some labels are selected.
func (s *selection) fits(set labels.Labels) bool {
	return slices.ContainsFunc(s.anyOf, func(selector []*labels.Matcher) bool {
		return !slices.ContainsFunc(selector, func(m *labels.Matcher) bool {
			return !m.Matches(set.Get(m.Name))
		})
	})
}

// seriesOf returns the series with some labels, or nil if it is not selected. It also tells the memory that it took.
func (s *selection) seriesOf(set labels.Labels) (_ *series, size int) {
	if !s.fits(set) {
		return nil, 0
	}
	var buffer [1024]byte
	key := set.Bytes(buffer[:0])
	if known := s.series[string(key)]; known != nil {
		return known, 0
	}
	const perSeries = 256
	made := &series{labels: set}
	s.series[string(key)] = made
	return made, perSeries + 2*len(key)
}

// warn tells that Prometheus would have refused some points, if there is an error.
func (s *selection) warn(err error) {
	if err == nil {
		return
	}
	const mostWarnings = 5
	warning := fmt.Sprintf("some points are left out, as Prometheus would refuse them: %.200v", err)
	if len(s.warnings) < mostWarnings && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}
